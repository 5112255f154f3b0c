"""Serves Piccolo Admin's own example tables, from a SQLite file in the current folder."""

import asyncio
import sys

from hypercorn.asyncio import serve
from hypercorn.config import Config
from piccolo.engine.sqlite import SQLiteEngine
from piccolo_admin.example import app, tables

database = SQLiteEngine(path="films.db")
for table in tables.TABLE_CLASSES:
    table._meta._db = database
tables.create_schema()
tables.populate_data()
asyncio.run(serve(app.APP, Config.from_mapping(bind=f"127.0.0.1:{sys.argv[1]}")))
