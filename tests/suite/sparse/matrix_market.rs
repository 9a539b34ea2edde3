//! Reading Matrix Market files.

use std::io::Read;

use treefold::{DType, Result, TransposeMode};

use super::reference::{Triplets, assert_refused, contexts, has_float64};
use crate::support::{corpus, cpu};
use crate::untyped::floats;

fn dense(text: impl AsRef<[u8]>) -> Result<Vec<f64>> {
    Ok(floats(&cpu().read_matrix_market(text.as_ref(), DType::F32)?.to_dense()?))
}

fn file(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n{}", body.replace("; ", "\n"))
}

#[test]
fn formats_fields_and_symmetries() -> Result<()> {
    let cases: [(&str, &str, &[f64]); 10] = [
        ("coordinate real general", "2 3 3; 2 3 -1.5; 1 1 2; 2 3 .25", &[2.0, 0.0, 0.0, 0.0, 0.0, -1.25]),
        ("coordinate integer symmetric", "2 2 2; 1 1 5; 2 1 -3", &[5.0, -3.0, -3.0, 0.0]),
        ("coordinate real hermitian", "2 2 1; 1 2 4", &[0.0, 4.0, 4.0, 0.0]),
        ("coordinate real skew-symmetric", "2 2 1; 2 1 3", &[0.0, -3.0, 3.0, 0.0]),
        ("coordinate pattern symmetric", "2 2 2; 2 2; 2 1", &[0.0, 1.0, 1.0, 1.0]),
        (
            "coordinate real general",
            "1 4 4; 1 1 +1.5D+01; 1 2 25E-2; 1 3 -inf; 1 4 3.",
            &[15.0, 0.25, -f64::INFINITY, 3.0],
        ),
        ("coordinate real general", "1 2 0", &[0.0, 0.0]),
        ("array real general", "2 3; 1; 2; 3; 0; 5; 6", &[1.0, 3.0, 5.0, 2.0, 0.0, 6.0]),
        ("array integer symmetric", "2 2; 1; 2; 3", &[1.0, 2.0, 2.0, 3.0]),
        ("array real skew-symmetric", "3 3; 1; 2; 3", &[0.0, -1.0, -2.0, 1.0, 0.0, -3.0, 2.0, 3.0, 0.0]),
    ];
    for (kind, body, expected) in cases {
        assert_eq!(dense(file(kind, body))?, expected, "{kind}: {body}");
    }
    Ok(())
}

/// Gives one byte at a time, so that every line end meets the end of a buffer.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

#[test]
fn files_as_people_save_them() -> Result<()> {
    let plain = "%%MatrixMarket matrix coordinate real general\n% A comment\n2 2 2\n1 2 3\n2 1 4\n";
    let variants = [
        plain.replace('\n', "\r\n").into_bytes(),
        plain.replace('\n', "\r").into_bytes(),
        plain.replace('\n', " \n\n% more\n  ").into_bytes(),
        plain.replace(' ', " \t").into_bytes(),
        plain.replace(" 3\n", " 3 % a remark\n").into_bytes(),
        plain.to_uppercase().into_bytes(),
        plain.trim_end().into(),
        format!("\u{feff}\n{plain}").into_bytes(),
        [plain.as_bytes(), b"% M\xfcller\n"].concat(),
    ];
    for text in variants {
        assert_eq!(dense(&text)?, [0.0, 3.0, 4.0, 0.0], "{}", text.escape_ascii());
        assert_eq!(floats(&cpu().read_matrix_market(Trickle(&text), DType::F64)?.to_dense()?), [0.0, 3.0, 4.0, 0.0]);
    }
    Ok(())
}

#[test]
fn damaged_files_are_refused_with_their_line() {
    let general = "coordinate real general";
    let cases = [
        (general, "2000000000 2000000000 4000000000; 1 1 1", "promises 4000000000 entries, but the file holds 1"),
        ("array real general", "2000000000 2000000000; 1", "but the file holds 1"),
        (general, "2 2 1; 1 1 1; 2 2 1", "line 4: the header promises 1 entries, but more follow"),
        (general, "2 2 1; 0 1 1", "line 3: row 0 is not among 1 to 2"),
        (general, "2 2 1\r\n\r\n1 3 1", "line 4: column 3 is not among 1 to 2"),
        (general, "2 2 1; 1 1", "line 3: expected `row column value`, found `1 1`"),
        (general, "2 2 1; 1 1 1 000", "line 3: expected `row column value`"),
        (general, "2 2 1; 1 1 1,5", "line 3: `1,5` is not a number"),
        (general, "2 2 1; 1.0 1 1", "line 3: `1.0` is not a whole number"),
        (general, "2 2 1; 1 1 1e39", "line 3: 1e39 is too large for float32"),
        (general, "2 -2 1", "line 2: `-2` is not a whole number"),
        (general, "% nothing", "ends before its line of sizes"),
        ("coordinate real symmetric", "2 3 0", "square, not 2 by 3"),
        ("coordinate real symmetric", "2 2 2; 2 1 1; 1 2 1", "line 4: entries lie on both sides"),
        ("coordinate real skew-symmetric", "2 2 1; 1 1 1", "line 3: the diagonal"),
        ("coordinate real triangular", "2 2 0", "line 1: `triangular`"),
        ("array pattern general", "2 2", "line 1: `pattern`"),
    ];
    for (kind, body, words) in cases {
        assert_refused(dense(file(kind, body)), "format", words);
    }
    assert_refused(dense(""), "format", "empty");
    assert_refused(dense("2 2 0"), "format", "line 1: expected `%%MatrixMarket");
    assert_refused(dense([0x1f, 0x8b, 8, 0]), "format", "gzip");
    assert_refused(dense(file("coordinate complex general", "1 1 0")), "unsupported", "complex");
    assert_refused(dense(file(general, "3000000000 1 0")), "too_large", "rows");
}

/// A second, naive reader, for well-formed files that are general or symmetric.
fn parse_plainly(text: &str) -> Triplets {
    let symmetric = text.lines().next().unwrap().ends_with(" symmetric");
    let numbers = |line: &str| line.split_whitespace().map(|word| word.parse().unwrap()).collect::<Vec<f64>>();
    let mut lines = text.lines().filter(|line| !line.starts_with('%') && !line.trim().is_empty()).map(numbers);
    let sizes = lines.next().unwrap();
    let mut matrix = Triplets::new([sizes[0] as usize, sizes[1] as usize]);
    for line in lines {
        let (row, column, value) = (line[0] as usize - 1, line[1] as usize - 1, line.get(2).copied().unwrap_or(1.0));
        matrix.push(row, column, value);
        if symmetric && row != column {
            matrix.push(column, row, value);
        }
    }
    matrix
}

#[test]
#[ignore = "it reads the public files in the folder that TREEFOLD_CORPUS names"]
fn the_corpus_agrees_with_a_reference() -> Result<()> {
    let paths: Vec<_> = std::fs::read_dir(corpus().join("mtx")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let matrix = parse_plainly(&std::fs::read_to_string(&path).unwrap());
        for ctx in contexts() {
            let a = ctx.read_matrix_market(std::fs::File::open(&path).unwrap(), DType::F64)?;
            let narrow = a.cast(DType::F32)?;
            for mode in [TransposeMode::None, TransposeMode::Transpose, TransposeMode::ConjugateTranspose] {
                [1, 32].into_iter().try_for_each(|width| matrix.check_within_rounding(&narrow, mode, width))?;
                if has_float64(ctx) {
                    matrix.check_within_rounding(&a, mode, 1)?;
                }
            }
        }
    }
    Ok(())
}

#[test]
fn absurd_sizes_are_refused_within_1_gib() {
    const CAPPED: &str = "TREEFOLD_TEST_IS_CAPPED";
    if cfg!(target_os = "linux") && std::env::var_os(CAPPED).is_none() {
        let this_test = std::thread::current().name().unwrap().to_owned();
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", r#"ulimit -v 1048576; exec "$0" --exact "$1""#]).env(CAPPED, "1");
        let output = shell.arg(std::env::current_exe().unwrap()).arg(this_test).output().unwrap();
        let log = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && log.contains("1 passed"), "{log}");
        return;
    }
    let read = |reader: &mut dyn Read| cpu().read_matrix_market(reader, DType::F32);
    for (kind, body, code, words) in [
        ("coordinate real general", "2000000000 9 1; 1 1 1", "too_large", "at most 16778240 rows, not 2000000000"),
        ("coordinate real general", "9 9 18446744073709551615; 1 1 1", "format", "but the file holds 1"),
        ("array real general", "2000000000 0", "too_large", "not 2000000000"),
        ("array real symmetric", "2000000000 2000000000; 1", "format", "but the file holds 1"),
    ] {
        assert_refused(read(&mut file(kind, body).as_bytes()), code, words);
    }
    assert_refused(read(&mut std::io::repeat(b'1')), "too_large", "line 1 has more than");
    assert!(read(&mut file("coordinate real general", "16778240 2000000000 1; 1 1 1").as_bytes()).is_ok());
}
