# Every goal is written as if the app worked. `skfiy demo` adds the port to the target.
version: 1
target: http://127.0.0.1
viewport: 1000x600
goals:
  - id: add
    title: Add a plant
    done-when: text=5 plants
    steps:
      - fill: New plant
        text: Rosemary
      - click: Add
        expect: [text=Rosemary, request=/api/plants, clean]

  - id: search
    title: Search as you type
    steps:
      - fill: Search
        text: tom
        expect: [text=Tomatillo, no-text=Basil]
      - fill: Search
        text: ""
        expect: text=Basil

  - id: reminders
    title: Turn reminders on
    steps:
      - click: Reminders
        expect: [checked, request=/api/reminders]

  - id: export
    title: Export the list
    steps:
      - click: Export

  - id: water
    title: Water the garden
    steps:
      - click: Water now
        expect: text=Watered
        timeout: 1

  - id: rename
    title: Rename the garden
    steps:
      - fill: Garden name
        text: Roof terrace
      - click: Save
        expect: text=Saved
        timeout: 2

  - id: delete
    title: A delete stops at the gate
    steps:
      - click: Delete all plants
        status: GATE_REQUIRED
      - check: text=5 plants
