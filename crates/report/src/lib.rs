//! Tables, pictures and the HTML report.

pub mod html;
pub mod picture;
pub mod tables;
pub mod why;
pub mod words;
