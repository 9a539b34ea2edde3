//! Units of length, by the names that bands give them.

/// In metres.
pub(crate) const FOOT: f64 = 0.3048;
pub(crate) const SURVEY_FOOT: f64 = 1200.0 / 3937.0;

/// The metres in the usual units of heights, and their names. The first is the one that is written.
const LENGTHS: [(f64, &[&str]); 10] = [
    (1.0, &["m", "metre", "meter", "mètre", "metro", "metri", "masl", "mamsl", "gpm"]),
    (FOOT, &["ft", "foot", "feet", "foot (international)", "international foot", "international feet"]),
    (SURVEY_FOOT, &["US survey foot", "US survey feet", "us-ft", "ftUS", "foot_us", "feet_us", "US foot", "US feet"]),
    (1e-3, &["mm", "millimetre", "millimeter"]),
    (1e-2, &["cm", "centimetre", "centimeter"]),
    (1e-1, &["dm", "decimetre", "decimeter"]),
    (1e3, &["km", "kilometre", "kilometer"]),
    (0.0254, &["inch", "in", "inches"]),
    (3.0 * FOOT, &["yard", "yd"]),
    (6.0 * FOOT, &["fathom"]),
];

/// Words that bands have in place of a unit, or beside it, and that say nothing of its size.
const NO_UNITS: &str = "unknown unspecified undefined none null na n/a unitless dimensionless unit units dn digital \
    number value values elevation elev height heights altitude depth z dem asl amsl msl aod nap ahd navd88 ngvd29 \
    egm96 egm2008 wgs84";

/// The metres in the unit that a band names, if it names one. They are NaN if that is no known length.
pub(crate) fn length_unit(name: &str) -> Option<f64> {
    let metres = |name: &str| {
        let singular = name.strip_suffix('s').filter(|singular| singular.len() > 2).unwrap_or(name);
        let is_it = |known: &&str| [name, singular].contains(&telling_words(known).concat().as_str());
        LENGTHS.iter().find(|(_, names)| names.iter().any(is_it)).map(|(metres, _)| *metres)
    };
    let words = telling_words(name);
    let datum = words.iter().position(|word| matches!(word.as_str(), "above" | "below" | "relative"));
    let (unit, rest) = words.split_at(datum.unwrap_or(words.len()));
    match unit.concat().as_str() {
        // As in "height above ground (feet)".
        "" | "1" => {
            let (at, metres) = rest.iter().enumerate().find_map(|(at, word)| Some((at, metres(word)?)))?;
            Some(if rest[at - 1].starts_with(|c: char| c.is_ascii_digit()) { f64::NAN } else { metres })
        }
        // As in "in feet".
        unit => Some(metres(unit).or_else(|| metres(unit.strip_prefix("in")?)).unwrap_or(f64::NAN)),
    }
}

/// The words that may tell the size of a unit, in lower case: `m` of "Elevation in m a.s.l.".
fn telling_words(name: &str) -> Vec<String> {
    let name = name.to_lowercase().replace('.', "");
    let words = name.split(|character: char| character.is_whitespace() || "()[],:_-".contains(character));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    // Only as the first or the last word can "in" stand for inches.
    let tells = |&(index, word): &(usize, &&str)| {
        !NO_UNITS.split(' ').any(|empty| empty == *word) && (*word != "in" || index == 0 || index + 1 == words.len())
    };
    words.iter().enumerate().filter(tells).map(|(_, word)| (*word).to_owned()).collect()
}

pub(crate) fn name_of_length(metres: f64) -> Option<&'static str> {
    LENGTHS.iter().find(|(known, _)| (known / metres - 1.0).abs() < 1e-9).map(|(_, names)| names[0])
}
