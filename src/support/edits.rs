//! Changes to a file that is never read whole: the result refers to the original wherever it is the same.

use super::blob::{Blob, Pieces};
use super::error::Result;
use std::ops::Range;

/// Replacements of ranges, all given by their offsets in the original.
#[derive(Default)]
pub struct Edits(Vec<(Range<u64>, Pieces)>);

impl Edits {
    pub fn replace(&mut self, range: Range<u64>, contents: Pieces) {
        self.0.push((range, contents));
    }

    pub fn overwrite(&mut self, offset: u64, bytes: &[u8]) {
        self.replace(
            offset..offset.saturating_add(bytes.len() as u64),
            Blob::new("an edit", bytes.to_vec()).into(),
        );
    }

    /// Ranges that overlap, or lie past the end, come from a damaged `file`.
    pub fn apply(mut self, original: &Pieces, file: &Blob) -> Result<Pieces> {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut result, mut cursor) = (Pieces::default(), Cursor::new(original));
        for (range, contents) in self.0 {
            if range.start < cursor.position || range.end > original.len() {
                return Err(file.damaged(range.start, "parts of the file overlap, or lie past its end"));
            }
            result.append(cursor.take_until(range.start)?);
            result.append(contents);
            cursor.take_until(range.end)?;
        }
        result.append(cursor.take_until(original.len())?);
        Ok(result)
    }
}

/// As much of `range` as there is.
pub fn part(pieces: &Pieces, range: Range<u64>) -> Result<Pieces> {
    let mut cursor = Cursor::new(pieces);
    cursor.take_until(range.start)?;
    cursor.take_until(range.end)
}

struct Cursor<'a> {
    blobs: &'a [Blob],
    /// How much of the first blob has been taken.
    used: u64,
    position: u64,
}

impl<'a> Cursor<'a> {
    fn new(pieces: &'a Pieces) -> Self {
        Self { blobs: pieces.blobs(), used: 0, position: 0 }
    }

    fn take_until(&mut self, end: u64) -> Result<Pieces> {
        let mut taken = Pieces::default();
        while self.position < end
            && let [blob, rest @ ..] = self.blobs
        {
            let len = (blob.len() - self.used).min(end - self.position);
            taken.push(blob.slice(self.used, len, "piece")?);
            self.position += len;
            self.used += len;
            if self.used == blob.len() {
                (self.blobs, self.used) = (rest, 0);
            }
        }
        Ok(taken)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(parts: &[&str]) -> Pieces {
        let mut pieces = Pieces::default();
        parts.iter().for_each(|&part| pieces.push_bytes(part.into()));
        pieces
    }

    #[test]
    fn edits_cross_pieces_and_come_in_any_order() {
        let (original, mut edits) = (text(&["abc", "", "defg", "h"]), Edits::default());
        edits.overwrite(7, b"H");
        edits.replace(2..5, text(&["-"]));
        edits.replace(0..0, text(&["<", "<"]));
        let result = edits.apply(&original, &original.blobs()[0]).unwrap();
        assert_eq!(result.to_vec().unwrap(), b"<<ab-fgH");
        assert_eq!(part(&result, 1..6).unwrap().to_vec().unwrap(), b"<ab-f");
    }

    #[test]
    fn edits_must_not_overlap() {
        let (original, mut edits) = (text(&["abcdef"]), Edits::default());
        edits.overwrite(1, b"123");
        edits.overwrite(3, b"4");
        assert!(edits.apply(&original, &original.blobs()[0]).is_err());
    }
}
