//! Tables, pictures and the HTML report.

pub mod tables;
