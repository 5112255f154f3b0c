"""Stock Streamlit parts that store into pantry.db, beside a clock that the server keeps drawing."""

import sqlite3
import time
from contextlib import closing

import streamlit as st


def query(text, *values):
    with closing(sqlite3.connect("pantry.db", timeout=30)) as connection, connection:
        return connection.execute(text, values).fetchall()


def store(name, value):
    query("insert into entries (name, value) values (?, ?)", name, str(value))


def stored(name):
    return [value for (value,) in query("select value from entries where name = ?", name)]


def keeps(name):
    """The options of a widget whose every change is stored."""
    return {"key": name, "on_change": lambda: store(name, st.session_state[name])}


def mark_as_read():
    store("read", 1)
    st.session_state.is_read = True


@st.fragment(run_every=2)
def clock():
    st.caption(time.strftime("%X"))


query("create table if not exists entries (id integer primary key, name text, value text)")
st.set_page_config(page_title="Pantry", layout="wide")
if "still" not in st.query_params:
    with st.sidebar:
        clock()
stock, order, choices = st.tabs(["Stock", "Order", "Choices"])

with stock:
    if not st.session_state.get("is_read"):
        st.info("The delivery is late.")
    st.button("Mark as read", on_click=mark_as_read)
    if st.button("Add a jar"):
        store("jar", 1)
    if st.button("Count the shelves"):
        time.sleep(2)
        store("count", 4)
        st.success("There are 4 shelves.")
    if st.button("Ring the bell"):
        store("bell", 1)
        st.toast("The bell rang.")
    if st.button("Share out"):
        store("share", len(stored("jar")) / len(stored("guest")))
    st.write(f"Jars: {len(stored('jar'))}")
    with st.expander("Advice"):
        st.write("Keep flour dry.")

with order, st.form("order"):
    item = st.text_input("Item")
    amount = st.number_input("Amount", 1, 20)
    size = st.selectbox("Size", ["Small", "Medium", "Large"])
    is_urgent = st.checkbox("Urgent")
    if st.form_submit_button("Place the order"):
        store("order", (item, amount, size, is_urgent))
        st.success(f"Ordered {amount} of {item}.")

with choices:
    st.selectbox("Shelf", ["Top", "Middle", "Bottom"], **keeps("shelf"))
    st.multiselect("Spices", ["Cumin", "Mace", "Sumac"], **keeps("spices"))
    st.checkbox("Chilled", **keeps("chilled"))
    st.toggle("Reminders", **keeps("reminders"))
    st.radio("Unit", ["Grams", "Ounces"], horizontal=True, **keeps("unit"))
    st.slider("Humidity", 0, 10, 5, **keeps("humidity"))
    st.text_input("Note", **keeps("note"))
