//! Rational polynomial coefficients as text: `.RPB` and `_RPC.TXT` files, and the items of an `.aux.xml` file.

use crate::Problem;
use crate::geo::grid::Rpc;

/// In the order of the TIFF tag: GDAL's name, the name in an `.RPB` file, and the number of values.
const FIELDS: [(&str, &str, usize); 16] = [
    ("err_bias", "errbias", 1),
    ("err_rand", "errrand", 1),
    ("line_off", "lineoffset", 1),
    ("samp_off", "sampoffset", 1),
    ("lat_off", "latoffset", 1),
    ("long_off", "longoffset", 1),
    ("height_off", "heightoffset", 1),
    ("line_scale", "linescale", 1),
    ("samp_scale", "sampscale", 1),
    ("lat_scale", "latscale", 1),
    ("long_scale", "longscale", 1),
    ("height_scale", "heightscale", 1),
    ("line_num_coeff", "linenumcoef", 20),
    ("line_den_coeff", "linedencoef", 20),
    ("samp_num_coeff", "sampnumcoef", 20),
    ("samp_den_coeff", "sampdencoef", 20),
];
/// What stands for an estimate of the error that is not given.
const UNKNOWN: f64 = -1.0;

/// Each name is followed by its numbers. In `_RPC.TXT` it is repeated before each, with a count attached.
pub(super) fn parse(text: &str) -> Result<Rpc, Problem> {
    let text = text.to_ascii_lowercase();
    let words = text.split(|c: char| c.is_whitespace() || "\u{feff}:=(),;".contains(c)).filter(|word| !word.is_empty());
    let mut numbers = Vec::new();
    for (name, other_name, count) in FIELDS {
        let is_name = |word: &&str| word.starts_with(name) || *word == other_name;
        let values = words.clone().skip_while(|word| !is_name(word)).filter(|word| !is_name(word));
        match values.map_while(|word| word.parse::<f64>().ok()).take(count).collect::<Vec<_>>() {
            values if values.len() == count => numbers.extend(values),
            _ if name.starts_with("err_") => numbers.push(UNKNOWN),
            _ => return Err(Problem::damaged(format!("its RPCs lack {}", name.to_ascii_uppercase()))),
        }
    }
    Rpc::new(&numbers).ok_or_else(|| Problem::damaged("its RPCs are not finite"))
}
