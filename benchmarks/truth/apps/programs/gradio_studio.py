"""Stock Gradio parts, beside a clock and a log that the server keeps changing."""

import itertools
import sys
import time
from pathlib import Path

import gradio as gr

jobs = itertools.count(1)


def greet(name, seconds=0):
    time.sleep(seconds)
    Path(f"greeted-{time.time_ns()}").touch()
    return f"Hello {name}, job {next(jobs)}"


def recite():
    for count in range(1, 5):
        time.sleep(0.15)
        yield "la " * count


with gr.Blocks(title="Studio", analytics_enabled=False) as studio:
    clock, load = gr.Markdown(), gr.Markdown()
    gr.Timer(1).tick(lambda: time.strftime("%X"), outputs=clock, show_progress="hidden")
    gr.Timer(1.7).tick(lambda: f"Load {time.time_ns() % 97}%", outputs=load, show_progress="hidden")

    with gr.Tab("Words"):
        name = gr.Textbox(label="Name")
        result = gr.Textbox(label="Result", elem_id="result", interactive=False)
        name.submit(greet, name, result)
        with gr.Row():
            gr.Button("Greet", variant="primary").click(greet, name, result)
            gr.Button("Ponder").click(lambda name: greet(name, 1.2), name, result)
            gr.Button("Recite").click(recite, outputs=result)
            gr.Button("Whisper").click(
                lambda name: greet(name).lower(), name, result, show_progress="hidden"
            )
            gr.Button("Notify").click(lambda: gr.Info("All is well", duration=10))
            gr.ClearButton([name, result])
        gr.Examples(["Ada", "Grace"], name)
        with gr.Accordion("Advanced", open=False):
            gr.Textbox(label="Notes", lines=3, interactive=True)

    with gr.Tab("Choices"):
        gr.Checkbox(label="Loud", interactive=True)
        gr.CheckboxGroup(["Salt", "Pepper"], label="Spices", interactive=True)
        gr.Radio(["Tea", "Coffee"], label="Drink", interactive=True)
        gr.Dropdown(["Oslo", "Lima", "Kyoto"], label="City", interactive=True)
        gr.Slider(0, 10, 5, step=1, label="Heat", interactive=True)
        gr.Number(1, label="Guests", interactive=True)

    with gr.Tab("Chat"):
        gr.ChatInterface(
            lambda message, _: message[::-1],
            chatbot=gr.Chatbot(height=250),
            textbox=gr.Textbox(label="Message", submit_btn="Say"),
            analytics_enabled=False,
        )

    with gr.Tab("Data"):
        gr.JSON({"kitchen": {"pots": 3}, "open": True}, label="Stock", open=True)
        gr.Code("x = 1", language="python", label="Recipe", interactive=True)

studio.launch(server_name="127.0.0.1", server_port=int(sys.argv[1]), ssr_mode=False)
