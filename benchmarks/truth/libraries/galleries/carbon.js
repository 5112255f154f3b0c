import "carbon-components-svelte/css/white.css";
import { mount } from "svelte";
import Gallery from "./carbon.svelte";

mount(Gallery, { target: document.getElementById("root") });
