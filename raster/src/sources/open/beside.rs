//! Which files beside a raster describe it, in GDAL's order of precedence.

use super::{aux_xml, erdas, rpc_text, world};
#[cfg(feature = "threads")]
use crate::formats::image::{Layout, Overview};
use crate::formats::tiff::{self, xml};
use crate::sources::raster::Contents;
use crate::storage::SharedStorage;
use crate::{Crs, Problem, Result};

/// A side file that is read whole may be this large.
pub(super) const LARGEST_TEXT: u64 = 64 << 20;

/// The name of a side file, made from that of the raster.
#[derive(Clone)]
pub(super) struct Name {
    pub kind: SideFileKind,
    /// Whether the ending takes the place of the raster's extension. Otherwise it follows that.
    pub replaces_extension: bool,
    pub ending: String,
}

/// In the order in which they are applied.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SideFileKind {
    AuxXml,
    Mask,
    MapInfo,
    World,
    Rpc,
    ArcGisXml,
    ErdasAux,
    /// It is read only when overviews are asked for.
    #[cfg(feature = "threads")]
    Overviews,
}

impl SideFileKind {
    /// Its spellings in order of precedence, for a raster with this extension.
    pub fn names(self, extension: &str) -> Vec<Name> {
        let name =
            |replaces_extension, ending: &str| Name { kind: self, replaces_extension, ending: ending.to_owned() };
        let either_case = |replaces, ending: &str| [name(replaces, ending), name(replaces, &ending.to_uppercase())];
        let replacing = |endings: &[&str]| endings.iter().flat_map(|ending| either_case(true, ending)).collect();
        match self {
            Self::AuxXml => vec![name(false, ".aux.xml")],
            Self::Mask => either_case(false, ".msk").into(),
            #[cfg(feature = "threads")]
            Self::Overviews => either_case(false, ".ovr").into(),
            Self::ErdasAux => {
                let ending = if extension.contains(char::is_uppercase) { ".AUX" } else { ".aux" };
                vec![name(true, ending), name(false, ending)]
            }
            Self::MapInfo => replacing(&[".tab"]),
            Self::World => match extension.to_lowercase().chars().collect::<Vec<_>>()[..] {
                [first, last] => replacing(&[&format!(".{first}{last}w"), ".wld"]),
                [first, .., last] => {
                    replacing(&[&format!(".{first}{last}w"), &format!(".{}w", extension.to_lowercase()), ".wld"])
                }
                _ => replacing(&[".wld"]),
            },
            Self::Rpc => replacing(&[".rpb", "_rpc.txt"]),
            Self::ArcGisXml => vec![name(true, ".xml")],
        }
    }

    /// Whether a file that starts with `head` is meant to be of this kind, damaged or not.
    pub fn recognises(self, head: &[u8]) -> bool {
        let text = String::from_utf8_lossy(head).to_lowercase();
        let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        match self {
            Self::AuxXml => ["<pamdataset", "<geodataxform"].iter().any(|root| text.contains(root)),
            Self::Mask => head.starts_with(b"II") || head.starts_with(b"MM"),
            #[cfg(feature = "threads")]
            Self::Overviews => Self::Mask.recognises(head),
            Self::ErdasAux => head.starts_with(b"EHFA_HEADER_TAG"),
            Self::MapInfo => start.starts_with("!table"),
            Self::World => start.lines().next().is_some_and(|line| world::number(line).is_some()),
            Self::Rpc => ["lineoffset", "line_off"].iter().any(|key| text.contains(key)),
            Self::ArcGisXml => text.contains("<metadata"),
        }
    }

    /// Whether unrelated programs use its names too, so that a file which is not recognised is none of our business.
    pub fn shares_its_names(self) -> bool {
        matches!(self, Self::ErdasAux | Self::MapInfo | Self::ArcGisXml)
    }
}

pub(super) struct SideFile {
    pub kind: SideFileKind,
    /// Its path or URL.
    pub location: String,
    pub storage: SharedStorage,
}

/// Where the side files of one raster are.
pub(super) trait Neighbours {
    /// The files of these kinds that exist, in the order of the kinds and of their names.
    fn find(&self, kinds: &[SideFileKind]) -> Result<Vec<SideFile>>;
}

/// Adds what the side files say. Kinds that only fill a gap are looked for only if there is one.
pub(super) fn apply(contents: &mut Contents, neighbours: &dyn Neighbours) -> Result<()> {
    let found = neighbours.find(&[SideFileKind::AuxXml, SideFileKind::Mask, SideFileKind::ErdasAux])?;
    let (erdas, found): (Vec<_>, Vec<_>) = found.into_iter().partition(|file| file.kind == SideFileKind::ErdasAux);
    read_first_of_each(&found, contents)?;

    let mut kinds = Vec::new();
    let lacks_transform = contents.grid.transform.is_none();
    if lacks_transform {
        kinds.extend([SideFileKind::MapInfo, SideFileKind::World]);
    }
    if lacks_transform && contents.grid.rpc.is_none() {
        kinds.push(SideFileKind::Rpc);
    }
    if contents.grid.crs.is_none() {
        kinds.push(SideFileKind::ArcGisXml);
    }
    read_first_of_each(&neighbours.find(&kinds)?, contents)?;
    if found.iter().any(|file| file.kind == SideFileKind::AuxXml) {
        Ok(())
    } else {
        read_first_of_each(&erdas, contents)
    }
}

/// Adds the one side file that GDAL heeds beside a VRT file.
#[cfg(feature = "threads")]
pub(super) fn apply_mask(contents: &mut Contents, neighbours: &dyn Neighbours) -> Result<()> {
    read_first_of_each(&neighbours.find(&[SideFileKind::Mask])?, contents)
}

/// The overviews in the `.ovr` file of an image.
#[cfg(feature = "threads")]
pub(super) fn overviews(neighbours: &dyn Neighbours, full: &Layout) -> Result<Vec<Overview>> {
    let Some(file) = neighbours.find(&[SideFileKind::Overviews])?.into_iter().next() else { return Ok(Vec::new()) };
    tiff::open_overviews(file.storage, full).map_err(|problem| problem.of(&file.location))
}

fn read_first_of_each(files: &[SideFile], contents: &mut Contents) -> Result<()> {
    let mut firsts = files.chunk_by(|a, b| a.kind == b.kind).map(|files| &files[0]);
    firsts.try_for_each(|file| match file.read_into(contents) {
        // The remedy is to convert the raster.
        Err(problem @ Problem::Unsupported(_)) if file.kind == SideFileKind::ErdasAux => {
            Err(problem.of(&contents.name))
        }
        outcome => outcome.map_err(|problem| problem.of(&file.location)),
    })
}

impl SideFile {
    fn read_into(&self, contents: &mut Contents) -> Result<(), Problem> {
        let grid = &mut contents.grid;
        match self.kind {
            SideFileKind::AuxXml => aux_xml::apply(&self.text()?, contents)?,
            SideFileKind::Mask => match tiff::open_mask(self.storage.clone(), &*contents.image)? {
                Some(mask) => contents.masks.push(mask),
                None => contents.warnings.push("the .msk file beside it is not marked as a mask".to_owned()),
            },
            #[cfg(feature = "threads")]
            SideFileKind::Overviews => {}
            SideFileKind::ErdasAux => erdas::apply(&*self.storage, contents)?,
            SideFileKind::MapInfo => world::apply_table(&self.text()?, grid),
            SideFileKind::World if grid.transform.is_some() => {}
            SideFileKind::World => *grid = grid.clone().with_transform(world::transform(&self.text()?)?),
            SideFileKind::Rpc => grid.rpc = Some(rpc_text::parse(&self.text()?)?),
            SideFileKind::ArcGisXml => grid.crs = arcgis_crs(&self.text()?)?.or(grid.crs.take()),
        }
        Ok(())
    }

    /// Up to `len` bytes.
    pub fn start(&self, len: u64) -> Result<Vec<u8>, Problem> {
        let mut bytes = vec![0; self.storage.len().min(len) as usize];
        self.storage.read(0, &mut bytes)?;
        self.storage.verify().map(|()| bytes)
    }

    fn text(&self) -> Result<String, Problem> {
        if self.storage.len() > LARGEST_TEXT {
            return Err(too_large());
        }
        Ok(String::from_utf8_lossy(&self.start(LARGEST_TEXT)?).into_owned())
    }
}

pub(super) fn too_large() -> Problem {
    std::io::Error::other(format!("a file beside a raster may have at most {} MiB", LARGEST_TEXT >> 20)).into()
}

/// The system that ArcGIS's description of a raster names.
fn arcgis_crs(text: &str) -> Result<Option<Crs>, Problem> {
    if !text.contains("identCode") {
        return Ok(None);
    }
    let document = xml::parse(text, "it")?;
    Ok(xml::find(document.root_element(), &["refSysInfo", "RefSystem", "refSysID"]).and_then(|system| {
        let code: u32 = xml::attribute(xml::find(system, &["identCode"])?, "code")?.parse().ok()?;
        let authority = xml::value(system, &["idCodeSpace"])?.to_ascii_uppercase();
        (code > 0 && ["EPSG", "ESRI"].contains(&authority.as_str())).then(|| Crs::Text(format!("{authority}:{code}")))
    }))
}
