//! Output for the terminal: plain lines, and tables that are also Markdown.

use std::io::Write;

use anyhow::Context;

/// Prints a server's message, and ignores a failure to write it.
pub fn print_line(text: &str) {
    print_result(text).ok();
}

/// Prints a command's result. A pipe that its reader, such as `head`, has closed is no failure.
pub fn print_result(text: &str) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the result"),
    }
}

/// Replaces control characters, so that text from outside cannot send escape sequences.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: Vec<[String; N]>,
    right_aligned: [bool; N],
) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let rows: Vec<_> = std::iter::once(header.map(str::to_owned)).chain(rows).collect();
    let columns: [usize; N] = std::array::from_fn(|column| column);
    let widths =
        columns.map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |cell: &dyn Fn(usize, usize) -> String| {
        format!("|{}|", columns.map(|column| cell(column, widths[column])).join("|"))
    };
    let cell = |text: &str, column: usize, width: usize| match right_aligned[column] {
        true => format!(" {text:>width$} "),
        false => format!(" {text:<width$} "),
    };
    let rule = |column: usize, width: usize| {
        "-".repeat(width + 1) + if right_aligned[column] { ":" } else { "-" }
    };
    let mut lines: Vec<_> =
        rows.iter().map(|row| line(&|column, width| cell(&row[column], column, width))).collect();
    lines.insert(1, line(&rule));
    lines.join("\n")
}
