//! The Matrix Market exchange format.

use std::io::{BufRead, BufReader, Read};

use crate::kernels::sparse::check_float;
use crate::kernels::sparse::csr::{Csr, Entries, check_count, check_shape};
use crate::numeric::parse_f64;
use crate::{Context, DType, Error, Result, Scalar, SparseMatrix};

/// The format allows 1,024 bytes, which some writers pass in comments.
const LONGEST_LINE: usize = 1 << 20;
/// Each row takes memory even if it is empty. Beyond this many, a file must hold an entry for every so many rows.
const FREE_ROWS: u64 = 1 << 24;
const ROWS_PER_ENTRY: u64 = 1 << 10;

impl Context {
    /// Reads a Matrix Market file, from a `File`, a `&[u8]` or any other reader, with values of the float type `dtype`.
    ///
    /// The format is `coordinate` or `array`; the field `real`, `integer` or `pattern`, whose entries are 1; and the
    /// symmetry `general`, `symmetric`, `hermitian` or `skew-symmetric`. Duplicates add.
    ///
    /// # Errors
    /// [`Error::Format`] names the line that is wrong. Memory grows with what the file holds, so a header that
    /// promises more is refused without any being reserved for it. [`Error::TooLarge`] for a line of more than 1 MiB,
    /// and for more rows than 2²⁴ plus 1,024 for each entry.
    pub fn read_matrix_market(&self, mut reader: impl Read, dtype: DType) -> Result<SparseMatrix> {
        read(self, &mut reader, dtype)
    }
}

fn read(context: &Context, reader: &mut dyn Read, dtype: DType) -> Result<SparseMatrix> {
    check_float("a sparse matrix", dtype)?;
    let mut lines = Lines { reader: BufReader::new(reader), line: Vec::new(), number: 0, after_return: false };
    let banner = Banner::read(&mut lines)?;
    let mut matrix = Triplets::start(&mut lines, banner, dtype)?;
    for found in 0..matrix.promised {
        if !lines.next_data()? {
            let promised = matrix.promised;
            return Err(Error::Format(format!("the header promises {promised} entries, but the file holds {found}")));
        }
        matrix.read_entry(&lines)?;
    }
    if lines.next_data()? {
        return Err(lines.error(format!("the header promises {} entries, but more follow", matrix.promised)));
    }
    SparseMatrix::new(matrix.finish(context)?)
}

/// Lines that end in LF, CRLF or CR, as bytes: comments come in any encoding.
struct Lines<'a> {
    reader: BufReader<&'a mut dyn Read>,
    line: Vec<u8>,
    number: u64,
    after_return: bool,
}

impl Lines<'_> {
    /// Moves to the next line, if there is one.
    fn advance(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        loop {
            let buffer = match self.reader.fill_buf() {
                Ok([]) => return Ok(!self.line.is_empty()),
                Ok(buffer) => buffer,
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(Error::Io(format!("line {}: {error}", self.number))),
            };
            if std::mem::take(&mut self.after_return) && buffer[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            self.line.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            if self.line.len() > LONGEST_LINE {
                return Err(Error::TooLarge(format!("line {} has more than {LONGEST_LINE} bytes", self.number)));
            }
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
            if end.is_some() {
                return Ok(true);
            }
        }
    }

    /// Moves past comments and blank lines.
    fn next_data(&mut self) -> Result<bool> {
        while self.advance()? {
            if self.words().next().is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The words before any comment.
    fn words(&self) -> impl Iterator<Item = &[u8]> {
        let data = self.line.split(|&byte| byte == b'%').next().unwrap_or_default();
        data.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
    }

    /// The words of a line that has one for each of `names`, of which there are at most three.
    fn fields(&self, names: &[&str]) -> Result<[&[u8]; 3]> {
        let (mut fields, mut count) = ([&[][..]; 3], 0);
        for word in self.words() {
            fields[count.min(2)] = word;
            count += 1;
        }
        match count == names.len() {
            true => Ok(fields),
            false => Err(self.error(format!("expected `{}`, found `{}`", names.join(" "), excerpt(&self.line)))),
        }
    }

    fn count(&self, word: &[u8]) -> Result<usize> {
        let count = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
        count.ok_or_else(|| self.error(format!("`{}` is not a whole number of 0 or more", excerpt(word))))
    }

    /// A row or column from 0, which the file counts from 1.
    fn index(&self, word: &[u8], axis: &str, extent: usize) -> Result<u32> {
        match self.count(word)? {
            index if (1..=extent).contains(&index) => Ok(index as u32 - 1),
            index => Err(self.error(format!("{axis} {index} is not among 1 to {extent}"))),
        }
    }

    fn value(&self, word: &[u8], dtype: DType) -> Result<f64> {
        // Fortran writes the exponents of doubles with a D.
        let parse = |word: &str| parse_f64(word).or_else(|| parse_f64(&word.replace(['D', 'd'], "e")));
        let value: Option<f64> = str::from_utf8(word).ok().and_then(parse);
        let value = value.ok_or_else(|| self.error(format!("`{}` is not a number", excerpt(word))))?;
        if Scalar::Float(value).cast_to(dtype).to_f64().is_infinite() && word.iter().any(u8::is_ascii_digit) {
            return Err(self.error(format!("{} is too large for {dtype}", excerpt(word))));
        }
        Ok(value)
    }

    fn error(&self, message: String) -> Error {
        Error::Format(format!("line {}: {message}", self.number))
    }
}

/// The start of some text, for a message.
fn excerpt(text: &[u8]) -> String {
    text[..text.len().min(60)].trim_ascii().escape_ascii().to_string()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
}

/// What the banner says.
#[derive(Clone, Copy)]
struct Banner {
    dense: bool,
    pattern: bool,
    symmetry: Symmetry,
}

impl Banner {
    fn read(lines: &mut Lines<'_>) -> Result<Banner> {
        let mut banner = String::new();
        while banner.is_empty() {
            if !lines.advance()? {
                return Err(Error::Format("the Matrix Market file is empty".into()));
            }
            let line = lines.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&lines.line);
            banner = String::from_utf8_lossy(line.trim_ascii()).to_ascii_lowercase();
        }
        let words: Vec<_> = banner.trim_start_matches('%').split_ascii_whitespace().collect();
        let ["matrixmarket", "matrix", format, field, symmetry] = words[..] else {
            return Err(lines.error(match lines.line[..] {
                [0x1f, 0x8b, ..] => "the file is compressed with gzip; decompress it first".into(),
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "the file is in UTF-16; save it as UTF-8".into(),
                _ => {
                    format!("expected `%%MatrixMarket matrix FORMAT FIELD SYMMETRY`, found `{}`", excerpt(&lines.line))
                }
            }));
        };
        let unknown = |word: &str, known: &str| lines.error(format!("`{}` is not {known}", excerpt(word.as_bytes())));
        let dense = match format {
            "coordinate" => false,
            "array" => true,
            _ => return Err(unknown(format, "coordinate or array")),
        };
        let pattern = match field {
            "real" | "double" | "integer" | "unsigned-integer" => false,
            "pattern" if !dense => true,
            "complex" => return Err(Error::Unsupported("the Matrix Market file holds complex values".into())),
            _ => return Err(unknown(field, "real, integer or, with coordinates, pattern")),
        };
        let symmetry = match symmetry {
            "general" => Symmetry::General,
            "symmetric" | "hermitian" => Symmetry::Symmetric,
            "skew-symmetric" => Symmetry::Skew,
            _ => return Err(unknown(symmetry, "general, symmetric, skew-symmetric or hermitian")),
        };
        Ok(Banner { dense, pattern, symmetry })
    }
}

/// The entries read so far, mirrored ones included.
struct Triplets {
    banner: Banner,
    dtype: DType,
    shape: [usize; 2],
    /// The lines of entries that the header announces.
    promised: u64,
    /// The row and column of the next value in the `array` format.
    next: [u32; 2],
    /// Whether the entries of a file with a symmetry lie below the diagonal, once one has shown it.
    lower: Option<bool>,
    places: Vec<[u32; 2]>,
    values: Vec<f64>,
}

impl Triplets {
    /// Reads the line of sizes.
    fn start(lines: &mut Lines<'_>, banner: Banner, dtype: DType) -> Result<Triplets> {
        if !lines.next_data()? {
            return Err(Error::Format("the file ends before its line of sizes".into()));
        }
        let sizes = lines.fields(&["rows", "columns", "entries"][..if banner.dense { 2 } else { 3 }])?;
        let shape = [lines.count(sizes[0])?, lines.count(sizes[1])?];
        check_shape(shape)?;
        let [rows, columns] = shape.map(|extent| extent as u64);
        if banner.symmetry != Symmetry::General && rows != columns {
            return Err(lines.error(format!("a matrix with a symmetry is square, not {rows} by {columns}")));
        }
        let promised = match banner.symmetry {
            _ if !banner.dense => lines.count(sizes[2])? as u64,
            Symmetry::General => rows * columns,
            Symmetry::Symmetric => rows * (rows + 1) / 2,
            Symmetry::Skew => rows * rows.saturating_sub(1) / 2,
        };
        let next = [u32::from(banner.symmetry == Symmetry::Skew), 0];
        Ok(Triplets { banner, dtype, shape, promised, next, lower: None, places: Vec::new(), values: Vec::new() })
    }

    fn read_entry(&mut self, lines: &Lines<'_>) -> Result<()> {
        if self.banner.dense {
            let value = lines.value(lines.fields(&["value"])?[0], self.dtype)?;
            let place = self.step();
            return if value == 0.0 { Ok(()) } else { self.add(lines, place, value) };
        }
        let fields = lines.fields(&["row", "column", "value"][..if self.banner.pattern { 2 } else { 3 }])?;
        let place = [lines.index(fields[0], "row", self.shape[0])?, lines.index(fields[1], "column", self.shape[1])?];
        let value = if self.banner.pattern { 1.0 } else { lines.value(fields[2], self.dtype)? };
        self.add(lines, place, value)
    }

    /// Walks down the columns of an `array`, within the lower triangle if it has a symmetry.
    fn step(&mut self) -> [u32; 2] {
        let [row, column] = self.next;
        self.next = match self.banner.symmetry {
            _ if row as usize + 1 < self.shape[0] => [row + 1, column],
            Symmetry::General => [0, column + 1],
            Symmetry::Symmetric => [column + 1, column + 1],
            Symmetry::Skew => [column + 2, column + 1],
        };
        [row, column]
    }

    fn add(&mut self, lines: &Lines<'_>, [row, column]: [u32; 2], value: f64) -> Result<()> {
        let skew = self.banner.symmetry == Symmetry::Skew;
        if skew && row == column && value != 0.0 {
            return Err(lines.error("the diagonal of a skew-symmetric matrix is zero".into()));
        }
        if self.banner.symmetry != Symmetry::General && row != column {
            // Mirroring a file that holds both triangles would double its values.
            if *self.lower.get_or_insert(row > column) != (row > column) {
                let advice = "a file with a symmetry holds one triangle; mark it `general` if it holds both";
                return Err(lines.error(format!("entries lie on both sides of the diagonal, but {advice}")));
            }
            self.push([column, row], if skew { -value } else { value })?;
        }
        self.push([row, column], value)
    }

    fn push(&mut self, place: [u32; 2], value: f64) -> Result<()> {
        let count = self.values.len() + 1;
        check_count("entries", count)?;
        let room = self.places.try_reserve(1).and(self.values.try_reserve(1));
        room.map_err(|_| Error::OutOfMemory(format!("the host has no room for {count} entries")))?;
        self.places.push(place);
        self.values.push(value);
        Ok(())
    }

    fn finish(self, context: &Context) -> Result<Csr> {
        let (rows, count) = (self.shape[0] as u64, self.values.len() as u64);
        let most_rows = FREE_ROWS + ROWS_PER_ENTRY * count;
        if rows > most_rows {
            let message = format!("a file of {count} entries has at most {most_rows} rows, not {rows}");
            return Err(Error::TooLarge(message));
        }
        let entries: Entries<'_> =
            &|visit| self.places.iter().zip(0..).for_each(|(&[row, column], position)| visit(row, column, position));
        Csr::assemble(context, self.shape, entries, (&self.values).into(), self.dtype)
    }
}
