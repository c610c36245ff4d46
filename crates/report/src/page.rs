//! The frame of a page, and its parts.

use crate::Escaped;

/// The style sheet of cards, charts and tables.
pub const FIGURES: &str = include_str!("figures.css");

/// A whole page that `ovir COMMAND` writes. `style` adds to the house style, and `body` is HTML.
pub fn document(command: &str, title: &str, subtitle: &str, style: &str, body: &str) -> String {
    let [title, subtitle] = [title, subtitle].map(Escaped);
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}: ovir {command}</title>\n<style>\n{}{style}</style>\n\
         <header><h1>{title}</h1><p>{subtitle}</p></header>\n<main>\n{body}</main>\n</html>\n",
        include_str!("house.css"),
    )
}

/// Nothing, if `body` is empty.
pub fn section(title: &str, body: &str) -> String {
    if body.is_empty() {
        return String::new();
    }
    format!("<section><h2>{}</h2>\n{body}</section>\n", Escaped(title))
}

/// A headline figure.
pub struct Card {
    pub name: &'static str,
    pub figure: String,
    /// Whether the figure is good news or bad, if it is either.
    pub is_good: Option<bool>,
    pub details: Vec<String>,
}

pub fn cards(cards: impl IntoIterator<Item = Card>) -> String {
    let card = |Card { name, figure, is_good, details }: Card| {
        let class = is_good.map_or("", |is_good| if is_good { "good" } else { "bad" });
        let details: String = details.iter().map(|it| format!("<p>{}</p>", Escaped(it))).collect();
        let figure = Escaped(&figure);
        format!(
            "<article class=\"panel\"><h3>{name}</h3><b class=\"{class}\">{figure}</b>{details}</article>\n"
        )
    };
    let cards: String = cards.into_iter().map(card).collect();
    if cards.is_empty() { cards } else { format!("<div class=\"cards\">\n{cards}</div>\n") }
}
