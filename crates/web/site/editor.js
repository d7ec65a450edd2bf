// An editor for a test, a program or a model, which underlines problems and marks changes.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { StreamLanguage, bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { simpleMode } from "@codemirror/legacy-modes/mode/simple-mode";
import { lintKeymap, setDiagnostics } from "@codemirror/lint";
import { Annotation, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

const KEYWORDS = [
  "exists forall filter locations",
  "let rec and in include acyclic irreflexive empty as flag undefined_unless show with from if then else end",
  "int long char void struct typedef static const for while do return break continue sizeof",
].join(" ");

// One set of colours serves all three languages. In C, `(*p)` is no comment, so one needs a space after its star.
const colouring = StreamLanguage.define(
  simpleMode({
    start: [
      { regex: /\(\*(?=\s|$)/, token: "comment", next: "roundComment" },
      { regex: /\/\*/, token: "comment", next: "slashComment" },
      { regex: /\/\/.*/, token: "comment" },
      { regex: /"[^"]*"/, token: "string" },
      { regex: /#[a-z]+/, token: "meta", sol: true },
      { regex: new RegExp(`(?:${KEYWORDS.replaceAll(" ", "|")}|P\\d+)(?![\\w.-])`), token: "keyword" },
      { regex: /[A-Za-z_][\w.]*/, token: null },
      { regex: /\d\w*/, token: "number" },
    ],
    roundComment: [
      { regex: /.*?\*\)/, token: "comment", next: "start" },
      { regex: /.*/, token: "comment" },
    ],
    slashComment: [
      { regex: /.*?\*\//, token: "comment", next: "start" },
      { regex: /.*/, token: "comment" },
    ],
  }),
);

// Long lines are folded, unless the text has a table of threads, whose columns that would break.
const folding = EditorView.contentAttributes.compute(["doc"], ({ doc }) => {
  const hasTable = /^[ \t]*P0[ \t]*[|;]/m.test(doc.toString());
  return { class: hasTable ? "" : "cm-lineWrapping" };
});

const setMarks = StateEffect.define();
const changed = Decoration.mark({ class: "changed" });

// The stretches that a repair has added. Any edit clears them.
const marks = StateField.define({
  create: () => Decoration.none,
  update(decorations, transaction) {
    const effect = transaction.effects.find((own) => own.is(setMarks));
    if (effect) return Decoration.set(effect.value.map(({ from, to }) => changed.range(from, to)));
    return transaction.docChanged ? Decoration.none : decorations;
  },
  provide: (field) => EditorView.decorations.from(field),
});

// Says that a change comes from the page, and not from the user.
const fromPage = Annotation.define();

export class Editor {
  #view;

  // `onEdit` is called whenever the user changes the text.
  constructor(parent, label, onEdit) {
    const listener = EditorView.updateListener.of(({ docChanged, transactions }) => {
      if (docChanged && !transactions.some((own) => own.annotation(fromPage))) onEdit();
    });
    // Tab is left alone, so that the keyboard can get out again.
    const extensions = [
      lineNumbers(),
      history(),
      bracketMatching(),
      colouring,
      syntaxHighlighting(classHighlighter),
      marks,
      folding,
      keymap.of([...defaultKeymap, ...historyKeymap, ...lintKeymap]),
      EditorView.contentAttributes.of({ "aria-label": label }),
      listener,
    ];
    this.#view = new EditorView({ parent, extensions });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  set text(insert) {
    if (insert === this.text) return;
    const changes = { from: 0, to: this.#view.state.doc.length, insert };
    const annotations = fromPage.of(true);
    this.#view.dispatch({ changes, annotations, selection: { anchor: 0 }, scrollIntoView: false });
    this.#view.scrollDOM.scrollTo(0, 0);
  }

  // Marks some stretches as new, and brings the first into view.
  mark(stretches) {
    const effects = [setMarks.of(stretches)];
    if (stretches.length > 0) effects.push(EditorView.scrollIntoView(stretches[0].from, { y: "nearest", yMargin: 60 }));
    this.#view.dispatch({ effects });
  }

  // Underlines some problems, in place of any others.
  underline(problems) {
    const end = this.#view.state.doc.length;
    const diagnostics = problems.map(({ severity, message, spot }) => ({
      from: Math.min(spot.from, end),
      to: Math.min(spot.to, end),
      severity,
      message,
    }));
    this.#view.dispatch(setDiagnostics(this.#view.state, diagnostics));
  }

  goTo(position) {
    const anchor = Math.min(position, this.#view.state.doc.length);
    this.#view.dispatch({ selection: { anchor }, scrollIntoView: true });
    this.#view.focus();
  }
}
