"""Real apps, each with one scripted flow whose results are checked independently of skfiy."""
