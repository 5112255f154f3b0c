// Shows the editor that the address names, and reports the text of its own model to the server.
import { javascript } from "@codemirror/lang-javascript";
import { registerRichText } from "@lexical/rich-text";
import { basicSetup, EditorView } from "codemirror";
import CodeMirror5 from "codemirror5";
import "codemirror5/addon/edit/closebrackets";
import "codemirror5/lib/codemirror.css";
import "codemirror5/mode/javascript/javascript";
import * as draft from "draft-js";
import * as lexical from "lexical";
import { baseKeymap } from "prosemirror-commands";
import { keymap } from "prosemirror-keymap";
import { schema } from "prosemirror-schema-basic";
import { EditorState } from "prosemirror-state";
import { EditorView as ProseMirrorView } from "prosemirror-view";
import "prosemirror-view/style/prosemirror.css";
import Quill from "quill";
import "quill/dist/quill.core.css";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { createEditor, Node } from "slate";
import { Editable, Slate, withReact } from "slate-react";

const NAME = "Source";
const LINES = ["old words", "in two lines"];
const TEXT = LINES.join("\n");
const root = document.getElementById("root");

async function monacoEditor(editContext) {
  window.require.config({ paths: { vs: "/vs" } });
  await new Promise((resolve) => window.require(["vs/editor/editor.main"], resolve));
  const options = { value: TEXT, language: "java", ariaLabel: NAME, editContext };
  const editor = window.monaco.editor.create(root, options);
  return () => editor.getValue();
}

// Each sets an editor up, and returns a function that reads its model.
const EDITORS = {
  monaco: () => monacoEditor(true),
  "monaco-textarea": () => monacoEditor(false),
  codemirror5() {
    root.innerHTML = `<label for=code>${NAME}</label><textarea id=code>${TEXT}</textarea>`;
    const options = { mode: "javascript", autoCloseBrackets: true, lineNumbers: true };
    const editor = CodeMirror5.fromTextArea(root.lastChild, options);
    return () => editor.getValue();
  },
  codemirror6() {
    const label = EditorView.contentAttributes.of({ "aria-label": NAME });
    const size = EditorView.theme({ "&": { height: "200px" } });
    const extensions = [basicSetup, javascript(), label, size];
    const view = new EditorView({ doc: TEXT, extensions, parent: root });
    return () => view.state.doc.toString();
  },
  draft() {
    let latest = draft.EditorState.createWithContent(draft.ContentState.createFromText(TEXT));
    function App() {
      const [state, setState] = useState(latest);
      latest = state;
      return <draft.Editor editorState={state} onChange={setState} ariaLabel={NAME} />;
    }
    createRoot(root).render(<App />);
    return () => latest.getCurrentContent().getPlainText();
  },
  lexical() {
    const { $createParagraphNode, $createTextNode, $getRoot } = lexical;
    const editor = lexical.createEditor();
    Object.assign(root, { contentEditable: true, ariaLabel: NAME });
    editor.setRootElement(root);
    registerRichText(editor);
    const paragraph = (line) => $createParagraphNode().append($createTextNode(line));
    editor.update(() => $getRoot().append(...LINES.map(paragraph)));
    const lines = () => $getRoot().getChildren().map((each) => each.getTextContent());
    return () => editor.getEditorState().read(lines).join("\n");
  },
  slate() {
    const editor = withReact(createEditor());
    const value = LINES.map((text) => ({ children: [{ text }] }));
    createRoot(root).render(
      <Slate editor={editor} initialValue={value}>
        <Editable aria-label={NAME} placeholder="Write here" />
      </Slate>,
    );
    return () => editor.children.map(Node.string).join("\n");
  },
  quill() {
    const editor = new Quill(root);
    editor.root.ariaLabel = NAME;
    editor.setText(TEXT);
    return () => editor.getText().slice(0, -1);
  },
  prosemirror() {
    const paragraph = (line) => schema.node("paragraph", null, schema.text(line));
    const doc = schema.node("doc", null, LINES.map(paragraph));
    const state = EditorState.create({ doc, plugins: [keymap(baseKeymap)] });
    const view = new ProseMirrorView(root, { state, attributes: { "aria-label": NAME } });
    return () => view.state.doc.children.map((each) => each.textContent).join("\n");
  },
};

Promise.resolve(EDITORS[location.search.slice(1)]()).then((readModel) => {
  let reported;
  let count = 0;
  setInterval(() => {
    if (readModel() === reported) return;
    reported = readModel();
    fetch(`/model?count=${count++}`, { method: "POST", body: reported });
  }, 50);
});
