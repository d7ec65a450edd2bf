//! Changes to a user's text, which leave the rest of it as it was saved.

use crate::source::{BYTE_ORDER_MARK, NO_BREAK_SPACES};
use crate::{SourceFile, Span};

/// That some text is to be replaced. An empty span makes it an insertion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The old text.
    pub span: Span,
    /// The new. Its lines end in `\n`.
    pub text: String,
}

impl SourceFile<'_> {
    /// Whether a span starts in this file.
    pub fn has(self, span: Span) -> bool {
        (self.start..=self.start + self.text.len()).contains(&span.range().start)
    }

    /// Its text as it was saved, with those of some edits that are in it. They must not overlap.
    pub fn edited(self, edits: &[Edit]) -> String {
        let mut own: Vec<&Edit> = edits.iter().filter(|edit| self.has(edit.span)).collect();
        own.sort_by_key(|edit| edit.span);
        let line_break = if self.saved.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let offsets = self.saved_offsets();
        let mut edited = String::new();
        let mut copied = 0;
        for edit in own {
            let range = self.range_of(edit.span);
            edited.push_str(&self.saved[copied..offsets[range.start]]);
            edited.push_str(&edit.text.replace('\n', line_break));
            copied = offsets[range.end];
        }
        edited.push_str(&self.saved[copied..]);
        edited
    }

    /// For each byte of its text, and for its end, the offset in what was saved.
    fn saved_offsets(self) -> Vec<usize> {
        let start = self.saved.len() - self.saved.trim_start_matches(BYTE_ORDER_MARK).len();
        let mut offsets = Vec::with_capacity(self.text.len() + 1);
        for (offset, character) in self
            .saved
            .char_indices()
            .skip_while(|&(offset, _)| offset < start)
        {
            if NO_BREAK_SPACES.contains(&character) {
                offsets.push(offset);
            } else if character != '\n' || !self.saved[..offset].ends_with('\r') {
                offsets.extend(offset..offset + character.len_utf8());
            }
        }
        offsets.push(self.saved.len());
        offsets
    }
}
