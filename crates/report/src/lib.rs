//! Tables, pictures and the HTML report.

mod columns;
pub mod html;
pub mod picture;
pub mod rules;
pub mod tables;
pub mod why;
pub mod words;
