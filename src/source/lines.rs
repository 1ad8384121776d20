//! Cuts a metrics page or a recording into lines as it arrives, holding no more than one.

/// Real lines are under a kilobyte.
const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Lines {
    /// The start of a line whose end has not come yet.
    unfinished: Vec<u8>,
    finished: u64,
}

impl Lines {
    /// Of the line that is being read, from 1.
    pub fn number(&self) -> u64 {
        self.finished + 1
    }

    /// Gives `take` the number and the bytes of each line that `chunk` completes.
    pub fn push(
        &mut self,
        chunk: &[u8],
        take: &mut impl FnMut(u64, &[u8]) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            self.unfinished.extend_from_slice(&chunk[start..end]);
            self.finish(take)?;
            start = end + 1;
        }
        self.unfinished.extend_from_slice(&chunk[start..]);
        if self.unfinished.len() > MAX_LINE_BYTES { self.check() } else { Ok(()) }
    }

    /// Ends the line, as the end of the text does too.
    pub fn finish(&mut self, take: &mut impl FnMut(u64, &[u8]) -> Result<(), String>) -> Result<(), String> {
        self.check()?;
        take(self.number(), &self.unfinished)?;
        self.unfinished.clear();
        self.finished += 1;
        Ok(())
    }

    fn check(&self) -> Result<(), String> {
        // Such a text is one line, and as a rule one comment. Elsewhere a label may hold a CR.
        if self.finished == 0 && self.unfinished.trim_ascii().contains(&b'\r') {
            return Err(
                r"line 1: expected lines that end in LF or CRLF, found CR alone; tr '\r' '\n' converts them".into()
            );
        }
        match self.unfinished.len() {
            ..=MAX_LINE_BYTES => Ok(()),
            _ => Err(format!("line {}: expected a line under {MAX_LINE_BYTES} bytes", self.number())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str, chunk_bytes: usize) -> Result<Vec<String>, String> {
        let (mut lines, mut all) = (Lines::default(), Vec::new());
        let mut take = |number, line: &[u8]| {
            all.push(format!("{number} {}", line.escape_ascii()));
            Ok(())
        };
        text.as_bytes().chunks(chunk_bytes).try_for_each(|chunk| lines.push(chunk, &mut take))?;
        lines.finish(&mut take).map(|()| all)
    }

    #[test]
    fn where_the_chunks_end_changes_nothing() {
        for chunk_bytes in 1..12 {
            assert_eq!(lines("ab\r\n\nc\rd\nef", chunk_bytes).unwrap(), [r"1 ab\r", "2 ", r"3 c\rd", "4 ef"]);
        }
    }

    #[test]
    fn a_text_without_line_feeds_is_refused_with_the_cause() {
        for repeats in [1, MAX_LINE_BYTES] {
            assert!(lines(&"# TYPE up gauge\rup 1 2\r".repeat(repeats), 1 << 16).unwrap_err().contains("CR alone"));
        }
        let endless = "up 1\n".to_owned() + &"x".repeat(2 * MAX_LINE_BYTES);
        assert!(lines(&endless, 1 << 16).unwrap_err().starts_with("line 2: expected a line under"));
    }
}
