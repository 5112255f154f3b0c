"""Makes a small Calibre library in the current folder, and Calibre-Web's settings for it."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import calibreweb

sys.path.insert(0, calibreweb.__path__[0])

from cps import config_sql, db, ub
from sqlalchemy import Float, create_engine, text
from sqlalchemy.orm import Session

BOOKS = {"Beans": "Ada Moss", "Compost": "Ben Reed", "Kale": "Ada Moss", "Leeks": "Cy Thorn"}

engine = create_engine(
    "sqlite:///metadata.db", execution_options={"schema_translate_map": {"calibre": None}}
)
# Calibre stores this as a number, though the model calls it text.
db.Books.__table__.c.series_index.type = Float()
db.Base.metadata.create_all(engine)
with Session(engine) as library, library.begin():
    library.add(db.Library_Id(uuid=str(uuid4())))
    authors = {name: db.Authors(name, name) for name in BOOKS.values()}
    now = datetime.now(UTC)
    for number, (title, author) in enumerate(BOOKS.items(), 1):
        path = f"{author}/{title} ({number})"
        Path(path).mkdir(parents=True)
        book = db.Books(title, title, author, now, now, 1.0, now, path, None, [], [])
        book.authors, book.uuid = [authors[author]], str(uuid4())
        library.add(book)

ub.init_db("app.db")
key, _ = config_sql.get_encryption_key(".")
config_sql.load_configuration(ub.session, key)
settings = "update settings set config_calibre_dir = :folder, config_port = :port"
ub.session.execute(text(settings), {"folder": str(Path.cwd()), "port": int(sys.argv[1])})
ub.session.add_all(ub.Shelf(name=name, user_id=1) for name in ("Summer", "Winter"))
ub.session.commit()
