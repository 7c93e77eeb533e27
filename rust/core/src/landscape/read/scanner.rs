//! Lines of words, without the blanks and comments that all the formats allow.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::error::{Error, Result};

/// The largest count that a header may declare; no file within the size limit holds more.
pub const MAX_COUNT: i64 = u32::MAX as i64;

#[derive(Clone)]
pub struct Scanner<'a> {
    /// The unread text, whose lines end in `\n`. It begins with a word, a line end or nothing.
    rest: &'a str,
    line: usize,
    /// The line that errors name: that of the last word.
    last_line: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_end_matches(|c: char| c.is_whitespace() || c == '\x1a');
        let mut scanner = Self { rest: text, line: 1, last_line: 1 };
        scanner.skip_blanks(true);
        scanner
    }

    /// Skips spaces and any comment: from `#` or `%`, from a lone `c`, or from any `c` that starts a line.
    #[inline]
    fn skip_blanks(&mut self, starts_line: bool) {
        let blanks = self.rest.bytes().take_while(|&byte| byte != b'\n' && byte.is_ascii_whitespace()).count();
        self.rest = &self.rest[blanks..];
        let comment = match self.rest.as_bytes() {
            [b'#' | b'%', ..] => true,
            [b'c', after @ ..] => starts_line || after.first().is_none_or(u8::is_ascii_whitespace),
            _ => false,
        };
        if comment {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    pub fn line_ended(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with('\n')
    }

    /// Moves to the next word, on this line or a later one. False at the end of the file.
    #[inline]
    pub fn advance(&mut self) -> bool {
        // SATLIB's files end with a line `%` and a line `0`.
        if self.skip_lines() && self.peek() == "0" {
            let mut beyond = self.clone();
            beyond.word();
            beyond.skip_lines();
            if beyond.rest.is_empty() {
                self.rest = "";
            }
        }
        if !self.rest.is_empty() {
            self.last_line = self.line;
        }
        !self.rest.is_empty()
    }

    /// Passes line ends and lines without words, and returns whether one of those was a lone `%`.
    #[inline]
    fn skip_lines(&mut self) -> bool {
        let mut percent = false;
        while let Some(rest) = self.rest.strip_prefix('\n') {
            let after = rest.trim_start_matches([' ', '\t']).strip_prefix('%');
            percent |= after.is_some_and(|after| after.trim_start_matches([' ', '\t']).starts_with('\n'));
            (self.rest, self.line) = (rest, self.line + 1);
            self.skip_blanks(true);
        }
        percent
    }

    /// The next word of this line, left unread; empty if there is none.
    #[inline]
    pub fn peek(&self) -> &'a str {
        &self.rest[..self.rest.bytes().take_while(|byte| !byte.is_ascii_whitespace()).count()]
    }

    #[inline]
    pub fn word(&mut self) -> &'a str {
        let word = self.peek();
        self.rest = &self.rest[word.len()..];
        self.skip_blanks(false);
        word
    }

    #[inline]
    pub fn integer(&mut self, what: &str, range: RangeInclusive<i64>) -> Result<i64> {
        let word = self.word();
        let expected = || self.expected(format!("{what}, an integer from {} to {}", range.start(), range.end()), word);
        word.parse().ok().filter(|integer| range.contains(integer)).ok_or_else(expected)
    }

    /// A finite number of at least `least`.
    #[inline]
    pub fn number(&mut self, what: &str, least: f64) -> Result<f64> {
        let word = self.word();
        word.parse().ok().filter(|&number: &f64| number.is_finite() && number >= least).ok_or_else(|| {
            let bound = if least.is_finite() { format!(" of at least {least}") } else { String::new() };
            self.expected(format!("{what}, a finite number{bound}"), word)
        })
    }

    pub fn end_line(&self, after: &str) -> Result<()> {
        if self.line_ended() { Ok(()) } else { Err(self.expected(format!("nothing after {after}"), self.peek())) }
    }

    /// Moves to the next of `declared` records, of which `read` are done.
    pub fn next_record(&mut self, read: usize, declared: i64, records: &str) -> Result<()> {
        if self.advance() {
            return Ok(());
        }
        Err(self.error(format!("the file ends after {read} of the {declared} {records} that its header declares")))
    }

    pub fn end_file(&mut self, declared: i64, records: &str) -> Result<()> {
        if self.advance() {
            return Err(self.error(format!("the header declares {declared} {records}, but more follow")));
        }
        Ok(())
    }

    #[cold]
    pub fn expected(&self, what: impl Display, found: &str) -> Error {
        let shown: String = found.chars().take(40).collect();
        self.error(match found {
            "" if self.rest.is_empty() => format!("expected {what}, but the file ends"),
            "" => format!("expected {what}, but the line ends"),
            _ if found.contains(['\0', '\u{fffd}']) => format!("expected {what}, but this is not UTF-8 or ASCII text"),
            _ => format!("expected {what}, but found {shown:?}"),
        })
    }

    #[cold]
    pub fn error(&self, cause: impl Display) -> Error {
        Error::Invalid(format!("line {}: {cause}", self.last_line))
    }
}
