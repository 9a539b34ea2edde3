use std::fmt;

const MODEL_TYPE: u16 = 1024;
pub(crate) const RASTER_TYPE: u16 = 1025;
const CITATION: u16 = 1026;
const GEOGRAPHIC_CRS: u16 = 2048;
const GEOGRAPHIC_CITATION: u16 = 2049;
const PROJECTED_CRS: u16 = 3072;
const PROJECTED_CITATION: u16 = 3073;
#[cfg(all(feature = "threads", not(feature = "proj")))]
const LINEAR_UNIT: u16 = 3076;
const FIRST_VERTICAL_KEY: u16 = 4096;

const MODEL_GEOGRAPHIC: u16 = 2;
const USER_DEFINED: u16 = 32767;
#[cfg(feature = "threads")]
const PIXEL_IS_AREA: u16 = 1;

pub(crate) const DIRECTORY_TAG: u16 = 34735;
pub(crate) const DOUBLES_TAG: u16 = 34736;
pub(crate) const ASCII_TAG: u16 = 34737;

/// A coordinate reference system, as the raster names it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Crs {
    /// The keys of a GeoTIFF.
    GeoKeys(GeoKeys),
    /// A code such as `EPSG:32633`, WKT, PROJJSON or a PROJ string.
    Text(String),
}

impl Crs {
    /// The EPSG code, where the system is named by one.
    pub fn epsg(&self) -> Option<u32> {
        match self {
            Self::GeoKeys(keys) => keys.epsg(),
            Self::Text(text) => {
                let (authority, code) = text.trim().split_once(':')?;
                code.parse().ok().filter(|_| authority.eq_ignore_ascii_case("EPSG"))
            }
        }
    }

    /// The length of a parallel in units of x, if the coordinates are longitude and latitude.
    #[cfg(feature = "threads")]
    pub(crate) fn full_turn(&self) -> Option<f64> {
        #[cfg(feature = "zones")]
        return self.interpreted().full_turn();
        #[cfg(not(feature = "zones"))]
        match self {
            Self::GeoKeys(keys) => keys.short(MODEL_TYPE) == Some(MODEL_GEOGRAPHIC),
            Self::Text(text) => self.epsg() == Some(4326) || text.starts_with("GEOG"),
        }
        .then_some(360.0)
    }

    /// Keys that stand for it in a file.
    #[cfg(feature = "threads")]
    pub(crate) fn to_geo_keys(&self) -> crate::Result<GeoKeys> {
        let text = match self {
            Self::GeoKeys(keys) => return Ok(keys.clone()),
            Self::Text(text) => text,
        };
        #[cfg(feature = "proj")]
        let keys = GeoKeys::from_values(self.interpreted().to_geo_keys()?);
        #[cfg(not(feature = "proj"))]
        let keys = GeoKeys::from_text(text);
        let remedy = if cfg!(feature = "proj") { "it is too long" } else { "without the proj feature, give it as WKT" };
        keys.ok_or_else(|| {
            crate::Error::Invalid(format!("the CRS {text:.160} cannot be written to a GeoTIFF: {remedy}"))
        })
    }

    /// Whether both define the same horizontal system, whatever they call it.
    #[cfg(feature = "threads")]
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        if self == other {
            return true;
        }
        #[cfg(feature = "proj")]
        return self.interpreted().is_same_as(&other.interpreted());
        #[cfg(not(feature = "proj"))]
        match (self, other) {
            (Self::GeoKeys(ours), Self::GeoKeys(theirs)) => ours.same_definition(theirs),
            _ => self.epsg().is_some() && self.epsg() == other.epsg(),
        }
    }

    /// The system for the crate that knows what it means.
    #[cfg(feature = "zones")]
    pub(crate) fn interpreted(&self) -> treefold_zones::Crs {
        use treefold_zones::GeoKey;
        let keys = match self {
            Self::Text(text) => return treefold_zones::Crs::as_named(text),
            Self::GeoKeys(keys) => keys,
        };
        let value = |key| {
            let numbers = || keys.numbers(key).map(|numbers| GeoKey::Doubles(numbers.to_vec()));
            keys.short(key)
                .map(GeoKey::Short)
                .or_else(numbers)
                .or_else(|| Some(GeoKey::Text(keys.text(key)?.to_owned())))
        };
        treefold_zones::Crs::from_geo_keys(keys.entries().filter_map(|[key, ..]| Some((key, value(key)?))))
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.epsg(), self) {
            // Other keys may amend the code.
            #[cfg(feature = "proj")]
            (Some(_), Self::GeoKeys(_)) if self.interpreted().epsg().is_none() => self.interpreted().fmt(f),
            (Some(code), _) => write!(f, "EPSG:{code}"),
            (None, Self::Text(text)) => f.write_str(text),
            (None, Self::GeoKeys(keys)) => {
                let name = [PROJECTED_CITATION, CITATION, GEOGRAPHIC_CITATION].iter().find_map(|&key| keys.text(key));
                let definition: Vec<_> = keys.definition().map(|(key, value)| format!("{key}={value}")).collect();
                write!(f, "{} (GeoKeys {})", name.unwrap_or("an unnamed CRS"), definition.join(" "))
            }
        }
    }
}

/// The three GeoTIFF tags that define a coordinate reference system, as stored. They pass unchanged to the files that
/// are written.
#[derive(Clone, Debug, PartialEq)]
pub struct GeoKeys {
    directory: Vec<u16>,
    doubles: Vec<f64>,
    ascii: String,
}

impl GeoKeys {
    /// Keys from the contents of `GeoKeyDirectoryTag`, `GeoDoubleParamsTag` and `GeoAsciiParamsTag`.
    pub(crate) fn new(directory: Vec<u16>, doubles: Vec<f64>, ascii: String) -> Self {
        Self { directory, doubles, ascii }
    }

    /// `GeoKeyDirectoryTag`: a header of four numbers, then four for each key.
    #[cfg(feature = "threads")]
    pub(crate) fn directory(&self) -> &[u16] {
        &self.directory
    }

    /// `GeoDoubleParamsTag`.
    #[cfg(feature = "threads")]
    pub(crate) fn doubles(&self) -> &[f64] {
        &self.doubles
    }

    /// `GeoAsciiParamsTag`.
    #[cfg(feature = "threads")]
    pub(crate) fn ascii(&self) -> &str {
        &self.ascii
    }

    /// The value of a key that holds a code.
    pub(crate) fn short(&self, key: u16) -> Option<u16> {
        match self.entry(key)? {
            [_, 0, _, value] => Some(value),
            [_, DIRECTORY_TAG, _, at] => self.directory.get(usize::from(at)).copied(),
            _ => None,
        }
    }

    /// The first value of a key that holds real numbers.
    pub(crate) fn double(&self, key: u16) -> Option<f64> {
        self.numbers(key)?.first().copied()
    }

    /// All values of a key that holds real numbers.
    pub(crate) fn numbers(&self, key: u16) -> Option<&[f64]> {
        let [_, DOUBLES_TAG, len, at] = self.entry(key)? else { return None };
        let rest = self.doubles.get(usize::from(at)..)?;
        Some(rest.get(..usize::from(len)).unwrap_or(rest))
    }

    /// The value of a key that holds text, without its terminator.
    pub(crate) fn text(&self, key: u16) -> Option<&str> {
        let [_, ASCII_TAG, len, at] = self.entry(key)? else { return None };
        let rest = self.ascii.get(usize::from(at)..)?;
        Some(rest.get(..usize::from(len)).unwrap_or(rest).trim_end_matches(['|', '\0']))
    }

    /// The EPSG code of the whole system, where it has one.
    fn epsg(&self) -> Option<u32> {
        let code = match (self.short(MODEL_TYPE), self.short(PROJECTED_CRS)) {
            (Some(MODEL_GEOGRAPHIC), _) | (None, None) => self.short(GEOGRAPHIC_CRS),
            (_, projected) => projected,
        };
        code.filter(|code| (1..USER_DEFINED).contains(code)).map(u32::from)
    }

    /// `None` if the values are more than the tags can address.
    #[cfg(feature = "proj")]
    fn from_values(mut values: Vec<(u16, treefold_zones::GeoKey)>) -> Option<Self> {
        use treefold_zones::GeoKey;
        values.push((RASTER_TYPE, GeoKey::Short(PIXEL_IS_AREA)));
        values.sort_by_key(|(key, _)| *key);
        // Readers heed a vertical system only from GeoTIFF 1.1 on.
        let revision = values.iter().any(|(key, _)| *key >= FIRST_VERTICAL_KEY).into();
        let mut keys = Self::new(vec![1, 1, revision, values.len() as u16], Vec::new(), String::new());
        for (key, value) in values {
            let (tag, len, at) = match value {
                GeoKey::Short(code) => (0, 1, code.into()),
                GeoKey::Doubles(numbers) => {
                    keys.doubles.extend(&numbers);
                    (DOUBLES_TAG, numbers.len(), keys.doubles.len() - numbers.len())
                }
                GeoKey::Text(text) => {
                    keys.ascii.extend([&text, "|"]);
                    (ASCII_TAG, text.len() + 1, keys.ascii.len() - text.len() - 1)
                }
            };
            keys.directory.extend([key, tag, len.try_into().ok()?, at.try_into().ok()?]);
        }
        Some(keys)
    }

    /// Keys for what needs no PROJ: a common EPSG code, or WKT, which GDAL reads from a citation.
    #[cfg(all(feature = "threads", not(feature = "proj")))]
    fn from_text(text: &str) -> Option<Self> {
        const MODEL_PROJECTED: u16 = 1;
        let (model, key, ascii) = match Crs::Text(text.to_owned()).epsg().map(u16::try_from) {
            // Outside this block of codes, the number does not tell a geographic system from a projected one.
            Some(Ok(code @ 4120..4327)) => (MODEL_GEOGRAPHIC, [GEOGRAPHIC_CRS, 0, 1, code], String::new()),
            Some(Ok(code @ (3857 | 20000..USER_DEFINED))) => {
                (MODEL_PROJECTED, [PROJECTED_CRS, 0, 1, code], String::new())
            }
            None if text.contains('[') => {
                let citation = format!("ESRI PE String = {text}|");
                (USER_DEFINED, [PROJECTED_CITATION, ASCII_TAG, u16::try_from(citation.len()).ok()?, 0], citation)
            }
            _ => return None,
        };
        let directory = [[1, 1, 0, 3], [MODEL_TYPE, 0, 1, model], [RASTER_TYPE, 0, 1, PIXEL_IS_AREA], key];
        Some(Self::new(directory.concat(), Vec::new(), ascii))
    }

    /// Whether any key says what the system is. Some files hold only the raster type.
    pub(crate) fn names_a_system(&self) -> bool {
        self.entries().any(|[key, ..]| !matches!(key, 0 | MODEL_TYPE | RASTER_TYPE))
    }

    fn entries(&self) -> impl Iterator<Item = [u16; 4]> {
        let count = self.directory.get(3).map_or(0, |&count| usize::from(count));
        self.directory.as_chunks().0.iter().skip(1).take(count).copied()
    }

    fn entry(&self, key: u16) -> Option<[u16; 4]> {
        self.entries().find(|entry| entry[0] == key)
    }

    /// The numeric keys of the horizontal system.
    fn definition(&self) -> impl Iterator<Item = (u16, f64)> {
        self.entries()
            .filter(|&[key, ..]| key != RASTER_TYPE && key < FIRST_VERTICAL_KEY)
            .filter_map(|[key, ..]| Some((key, self.short(key).map(f64::from).or(self.double(key))?)))
    }

    #[cfg(all(feature = "threads", not(feature = "proj")))]
    fn same_definition(&self, other: &Self) -> bool {
        if let Some((ours, theirs)) = self.epsg().zip(other.epsg()) {
            let units = self.short(LINEAR_UNIT).zip(other.short(LINEAR_UNIT));
            return ours == theirs && units.is_none_or(|(ours, theirs)| ours == theirs);
        }
        let close = |(ours, a): (u16, f64), (theirs, b): (u16, f64)| ours == theirs && (a - b).abs() <= 1e-10 * a.abs();
        // A system that GeoTIFF cannot express is defined by the WKT in its citation.
        let defined_by_text = self.short(MODEL_TYPE) == Some(USER_DEFINED);
        self.definition().count() == other.definition().count()
            && self.definition().zip(other.definition()).all(|(ours, theirs)| close(ours, theirs))
            && (!defined_by_text || self.text(PROJECTED_CITATION) == other.text(PROJECTED_CITATION))
    }
}
