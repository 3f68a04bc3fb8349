//! The few SVG elements that charts need.

use std::fmt::Display;

pub const INK: &str = "#222222";
pub const FONT_SIZE: f64 = 13.0;
pub const SMALL_FONT_SIZE: f64 = 12.0;
/// The size of sub- and superscripts, relative to their text.
const SCRIPT_SIZE: f64 = 0.72;
/// Unicode's characters, the plain ones that they stand for, and how far down they sit.
const SCRIPTS: [(&str, &str, f64); 2] =
    [("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᐟⁿᵗˢᵏᵀ", "0123456789+−/ntskT", -0.38), ("₀₁₂₃₄₅₆₇₈₉₊₋ₙₜₛₖₗᵢⱼ", "0123456789+−ntsklij", 0.22)];

#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Rectangle {
    pub fn between((x0, y0): (f64, f64), (x1, y1): (f64, f64)) -> Self {
        Self { left: x0.min(x1), top: y0.min(y1), width: (x1 - x0).abs(), height: (y1 - y0).abs() }
    }

    pub fn right(self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(self) -> f64 {
        self.top + self.height
    }

    pub fn centre(self) -> (f64, f64) {
        (self.left + self.width / 2.0, self.top + self.height / 2.0)
    }
}

/// Which part of a text stands at its position.
#[derive(Clone, Copy, Debug)]
pub enum Anchor {
    Start,
    Middle,
    End,
    /// The middle, of a text that reads upwards.
    Upright,
}

#[derive(Default)]
pub struct Svg {
    body: String,
    clips: usize,
}

impl Svg {
    pub fn element(&mut self, element: impl Display) {
        self.body += &format!("{element}\n");
    }

    pub fn rectangle(&mut self, Rectangle { left, top, width, height }: Rectangle, attributes: &str) {
        self.element(format!(
            r#"<rect x="{left:.2}" y="{top:.2}" width="{width:.2}" height="{height:.2}" {attributes}/>"#
        ));
    }

    pub fn line(&mut self, points: &[(f64, f64)], attributes: &str) {
        let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.2},{y:.2}")).collect();
        self.element(format!(r#"<polyline points="{}" {attributes}/>"#, points.join(" ")));
    }

    /// `y` is the height of the middle of a digit.
    pub fn text(&mut self, (x, y): (f64, f64), anchor: Anchor, size: f64, text: &str) {
        let (alignment, turn) = match anchor {
            Anchor::Start => ("start", String::new()),
            Anchor::Middle => ("middle", String::new()),
            Anchor::End => ("end", String::new()),
            Anchor::Upright => ("middle", format!(r#" transform="rotate(-90 {x:.2} {y:.2})""#)),
        };
        self.element(format!(
            r#"<text x="{x:.2}" y="{:.2}" font-size="{size}" text-anchor="{alignment}" fill="{INK}"{turn}>{}</text>"#,
            y + 0.35 * size,
            typeset(text, size)
        ));
    }

    /// Shows what `draw` adds inside `area` alone.
    pub fn clipped(&mut self, area: Rectangle, draw: impl FnOnce(&mut Self)) {
        self.clips += 1;
        let id = self.clips;
        self.element(format!(r#"<clipPath id="panel{id}">"#));
        self.rectangle(area, "");
        self.element(format!(r#"</clipPath><g clip-path="url(#panel{id})">"#));
        draw(self);
        self.element("</g>");
    }

    pub fn finish(self, width: f64, height: f64) -> String {
        format!(
            "{OPENING}width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\" {STYLE}{}</svg>\n",
            self.body
        )
    }
}

/// What stands before and after the size at the start of every figure.
const OPENING: &str = "<svg xmlns=\"http://www.w3.org/2000/svg\" xml:space=\"preserve\" ";
const STYLE: &str = "font-family=\"Helvetica, Arial, 'DejaVu Sans', sans-serif\" fill=\"none\" stroke-linejoin=\"round\">\n\
                     <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n";

/// Whether a file that starts so was drawn here. An editor that saves it writes another start.
pub fn is_figure(start: &str) -> bool {
    start.starts_with(OPENING) && start.contains(STYLE)
}

pub fn stroke(colour: &str, width: f64) -> String {
    format!(r#"stroke="{colour}" stroke-width="{width}""#)
}

/// The plain character, and its shift from the baseline in font sizes.
fn unscripted(c: char) -> (char, f64) {
    let found = SCRIPTS.iter().find_map(|(scripts, plain, shift)| {
        scripts.chars().zip(plain.chars()).find(|(script, _)| *script == c).map(|(_, plain)| (plain, *shift))
    });
    found.unwrap_or((c, 0.0))
}

/// Few fonts have all of Unicode's sub- and superscripts, so they become shifted spans.
fn typeset(text: &str, size: f64) -> String {
    let forbidden_in_xml = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let characters: Vec<_> = text.replace(forbidden_in_xml, " ").chars().map(unscripted).collect();
    let (mut markup, mut baseline) = (String::new(), 0.0);
    for run in characters.chunk_by(|a, b| a.1 == b.1) {
        let shift = run[0].1;
        let plain: String = run.iter().map(|&(c, _)| c).collect();
        let escaped = plain.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        if shift == baseline {
            markup += &escaped;
        } else {
            let (step, size) = ((shift - baseline) * size, if shift == 0.0 { size } else { SCRIPT_SIZE * size });
            markup += &format!(r#"<tspan dy="{step:.2}" font-size="{size:.1}">{escaped}</tspan>"#);
        }
        baseline = shift;
    }
    markup
}

/// An estimate that errs on the wide side, since the viewer chooses the font.
pub fn text_width(text: &str, size: f64) -> f64 {
    let widths = text.chars().map(unscripted).map(|(c, shift)| {
        let width = match c {
            ' ' | '.' | ',' | ':' | ';' | '(' | ')' | '/' | '-' | 'i' | 'j' | 'l' | 'f' | 't' | 'r' => 0.37,
            '=' | '+' | '−' | '×' | '^' | 'm' | 'w' | 'A'..='Z' => 0.84,
            _ if c >= '\u{2e80}' => 1.0,
            _ => 0.64,
        };
        if shift == 0.0 { width } else { SCRIPT_SIZE * width }
    });
    size * widths.sum::<f64>()
}

/// Breaks a text at spaces into lines no wider than `width`; a longer word is broken where it must be.
pub fn wrap(text: &str, size: f64, width: f64) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), String::new());
    for c in text.chars() {
        line.push(c);
        if text_width(&line, size) > width {
            let space = line.rfind(", ").map(|at| at + 2).or(line.rfind(' ').map(|at| at + 1));
            let rest = line.split_off(space.unwrap_or(line.len() - c.len_utf8()));
            lines.push(std::mem::replace(&mut line, rest));
        }
    }
    lines.extend(Some(line).filter(|line| !line.is_empty()));
    lines
}

/// `number` in Unicode's superscripts.
pub fn superscript(number: i64) -> String {
    let raised = |c: char| c.to_digit(10).and_then(|digit| SCRIPTS[0].0.chars().nth(digit as usize)).unwrap_or('⁻');
    number.to_string().chars().map(raised).collect()
}
