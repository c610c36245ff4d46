//! A table, as aligned text and as HTML.

use crate::{Escaped, printable};
use std::fmt;
use unicode_width::UnicodeWidthStr;

#[derive(Default)]
pub struct Table {
    pub title: String,
    /// The first is the head.
    rows: Vec<Vec<String>>,
    /// How many columns hold words. They come before those that hold figures.
    words: usize,
    pub notes: Vec<String>,
}

impl Table {
    /// Each row of `body` is as long as `head`. A column of figures that holds none is dropped.
    pub fn new(
        title: &str,
        words: usize,
        head: &[impl AsRef<str>],
        body: Vec<Vec<String>>,
    ) -> Self {
        let is_used =
            |&column: &usize| column < words || body.iter().any(|it| !it[column].is_empty());
        let columns: Vec<_> = (0..head.len()).filter(is_used).collect();
        let head = (!body.is_empty()).then(|| head.iter().map(|it| it.as_ref().into()).collect());
        let kept = |row: Vec<String>| columns.iter().map(|&column| row[column].clone()).collect();
        let rows = head.into_iter().chain(body).map(kept).collect();
        Self { title: title.into(), rows, words, notes: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.notes.is_empty()
    }

    /// Without its title.
    pub fn html(&self) -> String {
        let row = |(index, row): (usize, &Vec<String>)| {
            let tag = if index == 0 { "th" } else { "td" };
            let cell = |(column, text): (usize, &String)| {
                let class = if column < self.words { " class=\"words\"" } else { "" };
                format!("<{tag}{class}>{}</{tag}>", Escaped(text))
            };
            let class = if row[0].is_empty() { " class=\"continued\"" } else { "" };
            format!("<tr{class}>{}</tr>\n", row.iter().enumerate().map(cell).collect::<String>())
        };
        let mut html: String = self.rows.iter().enumerate().map(row).collect();
        if !html.is_empty() {
            html = format!("<div class=\"panel\" tabindex=\"0\"><table>\n{html}</table></div>\n");
        }
        html.extend(self.notes.iter().map(|it| format!("<p class=\"note\">{}</p>\n", Escaped(it))));
        html
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let printable_row = |row: &Vec<String>| row.iter().map(|it| printable(it)).collect();
        let rows: Vec<Vec<_>> = self.rows.iter().map(printable_row).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
        writeln!(f, "{}", printable(&self.title))?;
        for row in &rows {
            let padded = |(column, text): (usize, &String)| {
                let room = " ".repeat(widths[column] - text.width());
                if column < self.words {
                    format!("  {text}{room}")
                } else {
                    format!("  {room}{text}")
                }
            };
            writeln!(f, "{}", row.iter().enumerate().map(padded).collect::<String>().trim_end())?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "  {}", printable(note)))
    }
}
