import { mount } from "svelte";
import "./bits_ui.css";
import Gallery from "./bits_ui.svelte";

mount(Gallery, { target: document.getElementById("root") });
