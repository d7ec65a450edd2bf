//! Writes a picture for Graphviz.

use super::Picture;

fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
    )
}

impl Picture {
    /// The picture in the DOT language.
    pub fn dot(&self) -> String {
        let mut lines = vec![
            "digraph execution {".to_string(),
            format!(
                "  label={}; labelloc=t;",
                quoted(&format!("{}\n{}", self.title, self.caption))
            ),
            "  node [shape=box, style=rounded];".into(),
        ];
        for (column, heading) in self.columns.iter().enumerate() {
            lines.push(format!(
                "  subgraph cluster_{column} {{\n    label={}; color=gray;",
                quoted(heading)
            ));
            let nodes = self
                .nodes
                .iter()
                .enumerate()
                .filter(|(_, node)| node.column == column);
            lines.extend(
                nodes.map(|(index, node)| format!("    e{index} [label={}];", quoted(&node.label))),
            );
            lines.push("  }".into());
        }
        lines.extend(self.arrows.iter().map(|arrow| {
            let (label, colour, width) = (
                quoted(&arrow.label),
                quoted(arrow.colour()),
                if arrow.on_cycle { 3 } else { 1 },
            );
            let style = format!(
                "color={colour}, fontcolor={colour}, penwidth={width}, constraint={}",
                arrow.label == "po"
            );
            format!(
                "  e{} -> e{} [label={label}, {style}];",
                arrow.from, arrow.to
            )
        }));
        lines.join("\n") + "\n}\n"
    }
}
