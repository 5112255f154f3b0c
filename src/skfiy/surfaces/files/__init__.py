"""The files surface, which plans, records, makes and verifies changes inside one root folder."""
