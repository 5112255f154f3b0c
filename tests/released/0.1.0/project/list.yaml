# Exported from the run 20261231-041543-397dc2.
version: 1
target: list.html
goals:
  - id: add
    title: Add an item
    done-when: text=Milk
    steps:
      - fill: Item
        role: textbox
        text: Milk
      - click: Add
        role: button
        expect: text=Milk
