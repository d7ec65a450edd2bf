//! Tables, pictures and the HTML report.

pub mod picture;
pub mod html;
pub mod tables;
pub mod why;
