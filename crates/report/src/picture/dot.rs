//! Writes a picture for Graphviz.

use super::{Arrow, Picture};

/// A text as a string of the DOT language.
fn quoted(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("\"{escaped}\"")
}

fn edge_statement(arrow: &Arrow) -> String {
    let Arrow { from, to, .. } = arrow;
    let label = quoted(&arrow.label);
    let colour = quoted(arrow.colour());
    let width = if arrow.on_cycle { 3 } else { 1 };
    // Only program order has a say in which row an event stands.
    let is_constraint = arrow.label == "po";
    format!(
        "  e{from} -> e{to} [label={label}, color={colour}, fontcolor={colour}, \
         penwidth={width}, constraint={is_constraint}];"
    )
}

impl Picture {
    /// The picture in the DOT language.
    pub fn dot(&self) -> String {
        let title = quoted(&format!("{}\n{}", self.title, self.caption));
        let mut lines = vec![
            "digraph execution {".to_string(),
            format!("  label={title}; labelloc=t;"),
            "  node [shape=box, style=rounded];".into(),
        ];
        for (column, heading) in self.columns.iter().enumerate() {
            lines.push(format!("  subgraph cluster_{column} {{"));
            lines.push(format!("    label={}; color=gray;", quoted(heading)));
            for (index, node) in self.nodes.iter().enumerate() {
                if node.column == column {
                    lines.push(format!("    e{index} [label={}];", quoted(&node.label)));
                }
            }
            lines.push("  }".into());
        }
        lines.extend(self.arrows.iter().map(edge_statement));
        lines.join("\n") + "\n}\n"
    }
}
