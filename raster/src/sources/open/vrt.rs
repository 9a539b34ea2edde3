//! GDAL's virtual rasters, as far as they are mosaics: sources that are placed without being resampled or changed.

use std::collections::HashMap;
use std::sync::Arc;

use roxmltree::Node;
use treefold::{DType, Scalar};

use super::aux_xml;
use crate::formats::tiff::xml;
use crate::geo::grid::ALIGNMENT_TOLERANCE;
use crate::sources::mosaic::{Mosaic, Tile, TileBand};
use crate::sources::raster::Contents;
use crate::storage::Storage;
use crate::{Problem, Raster, Result, Window, parse_nodata};

/// The bytes within which the root element starts, as for GDAL.
const HEAD: u64 = 1024;
const LARGEST: u64 = 256 << 20;

/// The elements that we heed, or that change no pixel.
const OF_DATASET: &str = "SRS GeoTransform GCPList Metadata VRTRasterBand MaskBand OverviewList";
const OF_BAND: &str = "SimpleSource ComplexSource NoDataValue Scale Offset UnitType Description Metadata ColorInterp \
                       ColorTable CategoryNames GDALRasterAttributeTable Histograms Overview";
const OF_SOURCE: &str = "SourceFilename SourceBand SourceProperties SrcRect DstRect NODATA UseMaskBand";

/// Opens a source by its name, and whether that is relative to the VRT file.
pub(super) type OpenSource = Arc<dyn Fn(&str, bool) -> Result<Raster> + Send + Sync>;

/// A window of a file, and its place.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Placed {
    name: String,
    is_relative: bool,
    start: [usize; 2],
    place: Window,
}

pub(crate) fn is_vrt(file: &dyn Storage) -> Result<bool, Problem> {
    let mut head = vec![0; file.len().min(HEAD) as usize];
    file.read(0, &mut head)?;
    let head = String::from_utf8_lossy(&head);
    Ok(head.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').starts_with('<')
        && head.contains("<VRTDataset"))
}

pub(super) fn open(name: &str, file: &dyn Storage, open_source: OpenSource) -> Result<Contents> {
    let failed = |problem: Problem| problem.of(name);
    let text = text_of(file).map_err(failed)?;
    let document = xml::parse(text.trim_start_matches('\u{feff}').trim(), "it").map_err(failed)?;
    let root = document.root_element();
    let bands = Vec::from_iter(xml::children(root, "VRTRasterBand"));
    let (size, dtype) = shape_of(root, &bands).map_err(failed)?;

    let tile = |(Placed { name, is_relative, start, place }, bands)| {
        let open_source = open_source.clone();
        Tile::new(move || open_source(&name, is_relative), start, place, bands)
    };
    let tiles = tiles_of(&bands, size).map_err(failed)?;
    let only = if let [(only, _)] = &tiles[..] { Some(only.clone()) } else { None };
    let tiles = Vec::from_iter(tiles.into_iter().map(tile));
    let lead = tiles.first().ok_or_else(|| failed(unsupported("no source within it")))?.raster()?;
    if lead.dtype() != dtype {
        return Err(failed(unsupported(format!("bands of {dtype} over a source of {}", lead.dtype()))));
    }
    require_own_masks(root, size, only.filter(|_| lead.has_mask())).map_err(failed)?;
    // gdalbuildvrt passes on no unit, so each band has that of its first source.
    let (mut units, mut warnings) = (vec![None; bands.len()], Vec::new());
    for tile in &tiles {
        if tile.bands.iter().any(|band| units[band.of_mosaic].is_none()) {
            let raster = tile.raster()?;
            warnings.extend(raster.warnings());
            for band in &tile.bands {
                units[band.of_mosaic].get_or_insert(raster.0.units.get(band.of_raster).cloned().unwrap_or_default());
            }
        }
    }
    let stated = |band: &Node| {
        xml::value(*band, &["UnitType"]).filter(|_| xml::find(*band, &["Scale"]).is_none()).map(str::to_owned)
    };
    let units =
        units.into_iter().zip(&bands).map(|(unit, band)| unit.filter(|it: &String| !it.is_empty()).or(stated(band)));
    let units = units.map(Option::unwrap_or_default).collect();
    let mut contents = Contents { warnings, ..Mosaic::contents(name, size, units, &lead, tiles)? };
    for (index, &band) in bands.iter().enumerate() {
        aux_xml::apply_band(band, index, &mut contents).map_err(failed)?;
    }
    aux_xml::apply_to_all_bands(root, &mut contents).map_err(failed)?;
    let colour = |band: usize| xml::value(*bands.get(band)?, &["ColorInterp"]);
    contents.is_rgb = [0, 1, 2].map(colour) == ["Red", "Green", "Blue"].map(Some);
    contents.has_alpha = matches!(bands.len(), 2 | 4)
        && matches!(dtype, DType::U8 | DType::U16)
        && colour(bands.len() - 1) == Some("Alpha");
    Ok(contents)
}

fn text_of(file: &dyn Storage) -> Result<String, Problem> {
    if file.len() > LARGEST {
        return Err(unsupported(format!("more than {} MiB of text", LARGEST >> 20)));
    }
    let mut bytes = vec![0; file.len() as usize];
    file.read(0, &mut bytes)?;
    file.verify().map(|()| String::from_utf8_lossy(&bytes).into_owned())
}

fn unsupported(what: impl AsRef<str>) -> Problem {
    Problem::Unsupported(format!("a VRT file with {}", what.as_ref()))
}

/// Refuses a subclass, and any child that is not among the `known` names.
fn require_plain(node: Node, known: &str) -> Result<(), Problem> {
    if let Some(class) = xml::attribute(node, "subClass").filter(|class| *class != "VRTSourcedRasterBand") {
        return Err(unsupported(format!("a {class}")));
    }
    let is_unknown = |child: &Node| child.is_element() && !known.split(' ').any(|name| xml::is_named(*child, name));
    node.children().find(is_unknown).map_or(Ok(()), |child| Err(unsupported(format!("<{}>", child.tag_name().name()))))
}

/// The masks of the sources always apply, so a VRT file's mask may say no more than they do. That of gdalbuildvrt is
/// marked so, and that of a copy of one masked file is not.
fn require_own_masks(root: Node, size: [usize; 2], masked_copy: Option<Placed>) -> Result<(), Problem> {
    let masks = xml::children(root, "MaskBand").flat_map(|mask| mask.descendants());
    let mut sources = masks.filter(|node| xml::is_named(*node, "SourceFilename")).filter_map(|name| name.parent());
    let is_of_copy = |source| masked_copy.is_some() && placed(source, size).is_ok_and(|it| it == masked_copy);
    let is_own = |source| {
        xml::value(source, &["SourceBand"]).is_some_and(|band| band.starts_with("mask"))
            && (is_of_copy(source) || xml::value(source, &["UseMaskBand"]) == Some("true"))
    };
    sources.all(is_own).then_some(()).ok_or_else(|| unsupported("a <MaskBand> other than the masks of its sources"))
}

fn shape_of(root: Node, bands: &[Node]) -> Result<([usize; 2], DType), Problem> {
    require_plain(root, OF_DATASET)?;
    let side = |name| xml::attribute(root, name)?.parse().ok().filter(|&len: &usize| len > 0);
    let size = side("rasterXSize").zip(side("rasterYSize")).ok_or_else(|| Problem::damaged("it has no size"))?;
    let mut types = bands.iter().map(|band| xml::attribute(*band, "dataType").unwrap_or("Byte"));
    let first = types.next().ok_or_else(|| Problem::damaged("it has no band"))?;
    if bands.len() > u16::MAX.into() {
        return Err(Problem::damaged(format!("it claims {} bands", bands.len())));
    }
    if types.any(|other| other != first) {
        return Err(unsupported("bands of several types"));
    }
    let dtype = if first == "Byte" { Ok(DType::U8) } else { first.to_ascii_lowercase().parse() };
    Ok((size.into(), dtype.map_err(|_| unsupported(format!("bands of {first}")))?))
}

/// The sources of all bands. Those that differ only in their band are one tile, so that it is decoded once.
fn tiles_of(bands: &[Node], size: [usize; 2]) -> Result<Vec<(Placed, Vec<TileBand>)>, Problem> {
    let (mut tiles, mut positions) = (Vec::<(Placed, Vec<TileBand>)>::new(), HashMap::new());
    for (of_mosaic, &band) in bands.iter().enumerate() {
        require_plain(band, OF_BAND)?;
        let mut next = 0;
        for source in band.children().filter(|child| child.tag_name().name().to_lowercase().ends_with("source")) {
            require_plain(source, OF_SOURCE)?;
            let Some(placed) = placed(source, size)? else { continue };
            let (of_raster, nodata) = band_of(source)?;
            // A tile has one nodata value for each of its own bands, and each band keeps the order of its sources.
            let agrees = |other: &TileBand| other.of_raster != of_raster;
            let shared =
                positions.get(&placed).copied().filter(|&at: &usize| at >= next && tiles[at].1.iter().all(agrees));
            let position = shared.unwrap_or_else(|| {
                positions.insert(placed.clone(), tiles.len());
                tiles.push((placed, Vec::new()));
                tiles.len() - 1
            });
            tiles[position].1.push(TileBand { of_mosaic, of_raster, nodata });
            next = position + 1;
        }
    }
    Ok(tiles)
}

/// The band of a source, from 0, and the nodata value that stands in place of its own.
fn band_of(source: Node) -> Result<(usize, Option<Scalar>), Problem> {
    let text = xml::value(source, &["SourceBand"]).unwrap_or("1");
    let band = text.parse::<usize>().ok().and_then(|band| band.checked_sub(1));
    let nodata = xml::value(source, &["NODATA"]).map(|text| {
        parse_nodata(text).ok_or_else(|| Problem::damaged(format!("a nodata value is {text:?}, which is not a number")))
    });
    Ok((band.ok_or_else(|| unsupported(format!("the source band {text:?}")))?, nodata.transpose()?))
}

/// None if it lies outside.
fn placed(source: Node, size: [usize; 2]) -> Result<Option<Placed>, Problem> {
    let file = xml::find(source, &["SourceFilename"]).ok_or_else(|| Problem::damaged("a source names no file"))?;
    let (name, is_relative) = (xml::text(file).to_owned(), xml::attribute(file, "relativeToVRT") == Some("1"));
    let resampled = || unsupported(format!("a source that is resampled, as {} is,", Raster::name_of(&name)));
    let rectangle = |element| {
        let node =
            xml::find(source, &[element]).ok_or_else(|| unsupported(format!("a source that has no <{element}>")))?;
        let mut numbers = [0; 4];
        for (whole, key) in numbers.iter_mut().zip(["xOff", "yOff", "xSize", "ySize"]) {
            let number = xml::number(xml::attribute(node, key).unwrap_or_default(), "a part of a rectangle")?;
            *whole = i64::from(number.round() as i32);
            ((number - *whole as f64).abs() <= ALIGNMENT_TOLERANCE).then_some(()).ok_or_else(resampled)?;
        }
        Ok::<_, Problem>(numbers)
    };
    let (from, to) = (rectangle("SrcRect")?, rectangle("DstRect")?);
    if from[2..] != to[2..] {
        return Err(resampled());
    }
    let [across, down] = [0, 1].map(|axis| {
        let skipped = (-from[axis]).max(-to[axis]).max(0);
        let len = to[axis + 2].min(size[axis].min(1 << 32) as i64 - to[axis]) - skipped;
        [from[axis] + skipped, to[axis] + skipped, len.max(0)].map(|number| number as usize)
    });
    let place = Window { x: across[1], y: down[1], width: across[2], height: down[2] };
    Ok((!place.is_empty()).then(|| Placed { name: name.clone(), is_relative, start: [across[0], down[0]], place }))
}
