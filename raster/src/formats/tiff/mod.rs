//! GeoTIFF and BigTIFF.

mod blocks;
mod codec;
mod decoder;
mod directory;
mod encoding;
mod foreign;
mod long_strip;
mod metadata;
#[cfg(feature = "threads")]
mod overviews;
mod picture;
mod predictor;
mod running_sum;
mod tag;
#[cfg(feature = "threads")]
pub(crate) mod write;
pub(crate) mod xml;

use std::sync::Arc;

use treefold::DType;

use self::blocks::TiffImage;
use self::directory::Directory;
use self::metadata::Items;
pub(crate) use self::metadata::NODATA_VALUES;
#[cfg(feature = "threads")]
pub(crate) use self::overviews::open_overviews;
use crate::formats::image::{Image, Mask};
use crate::sources::raster::Contents;
use crate::storage::SharedStorage;
use crate::{Problem, parse_nodata};

/// The subfile type of a mask at full resolution.
const MASK: u64 = 4;
/// That of a smaller copy.
#[cfg(feature = "threads")]
const OVERVIEW: u64 = 1;
/// The kinds of photometric interpretation whose bands decode to red, green and blue.
#[cfg(feature = "threads")]
const COLOURS: [u64; 2] = [2, 6];
/// The kinds of extra sample that are alpha.
const ALPHA: [u64; 2] = [1, 2];
const LONGEST_NUMBER: usize = 64;

/// Reads the headers of the first image of a file.
pub(crate) fn open(name: &str, storage: SharedStorage) -> Result<Contents, Problem> {
    let directories = directory::read_all(storage)?;
    let (first, later) = (&directories[0], &directories[1..]);
    let image = Arc::new(TiffImage::new(first)?);
    let layout = *image.layout();

    let mut contents = Contents::new(name, image);
    contents.grid = metadata::grid(first, layout.size)?;
    contents.dots_per_inch = metadata::dots_per_inch(first);
    let tag = first.text(tag::GDAL_NODATA)?;
    // Like GDAL, we take the number that the tag starts with, as in `0 0 0`.
    let mut starts = (1..=tag.len().min(LONGEST_NUMBER)).rev().filter_map(|len| tag.get(..len));
    contents.nodata.fill(parse_nodata(&tag).or_else(|| starts.find_map(parse_nodata)));
    if contents.nodata[0].is_none() && !tag.trim().is_empty() {
        contents.warnings.push(format!("its nodata tag {tag:?} is not a number, so it matches nothing"));
    }
    let mut items = Items::read(first)?;
    items.scalings.range(..layout.bands).for_each(|(&band, &scaling)| contents.scalings[band] = scaling);
    items.units.range(..layout.bands).for_each(|(&band, unit)| contents.units[band].clone_from(unit));
    items.band_names.range(..layout.bands).for_each(|(&band, name)| contents.band_names[band].clone_from(name));
    contents.nodata_pixel = items.named.remove(NODATA_VALUES);
    let marked = first.integers(tag::EXTRA_SAMPLES)?.last().is_some_and(|kind| ALPHA.contains(kind));
    contents.has_alpha = marked && matches!(layout.bands, 2 | 4) && matches!(layout.dtype, DType::U8 | DType::U16);

    for directory in later {
        match directory.integer(tag::SUBFILE_TYPE)?.unwrap_or(0) {
            MASK => {
                let image = mask(directory, &*contents.image, |count| [1, layout.bands].contains(&count))?;
                contents.masks.push(Mask::of_all(image, layout.bands));
                break;
            }
            // A further page: the masks from here on are its own.
            0 | 2 => {
                contents.warnings.push("it holds more than one image, and only the first is read".to_owned());
                break;
            }
            _ => {}
        }
    }
    #[cfg(feature = "threads")]
    {
        let name = contents.name.clone();
        contents.is_rgb = layout.bands >= 3 && first.integer(tag::PHOTOMETRIC)?.is_some_and(|it| COLOURS.contains(&it));
        if !later.is_empty() {
            let open = move || overviews::among(&directories, &layout).map_err(|problem| problem.of(&name));
            contents.overviews.push(Arc::new(open));
        }
    }
    Ok(contents)
}

/// Reads the headers of a `.msk` file beside `image`. As in GDAL, it masks only the bands that its metadata names.
#[cfg(any(unix, windows))]
pub(crate) fn open_mask(storage: SharedStorage, image: &dyn Image) -> Result<Option<Mask>, Problem> {
    /// The flag of a mask whose first band serves all.
    const PER_DATASET: u32 = 2;

    let directory = &directory::read_all(storage)?[0];
    let items = Items::read(directory)?.named;
    let serving = |band: usize| {
        let flags = items.get(&format!("{}{}", metadata::MASK_FLAGS, band + 1))?;
        Some(if flags.parse().is_ok_and(|flags: u32| flags & PER_DATASET != 0) { 0 } else { band })
    };
    let bands: Vec<_> = (0..image.layout().bands).map(serving).collect();
    let Some(&last) = bands.iter().flatten().max() else { return Ok(None) };
    Ok(Some(Mask { image: mask(directory, image, |count| count > last)?, bands }))
}

/// `fits` judges its number of bands.
fn mask(directory: &Directory, image: &dyn Image, fits: impl Fn(usize) -> bool) -> Result<Arc<dyn Image>, Problem> {
    let mask = TiffImage::new(directory)?;
    let ours = mask.layout();
    if ours.size != image.layout().size || !fits(ours.bands) || ours.dtype != DType::U8 {
        let [width, height] = ours.size;
        let shape = format!("{width} x {height} pixels in {} bands of {}", ours.bands, ours.dtype.name());
        return Err(Problem::damaged(format!("the mask, of {shape}, does not fit the image")));
    }
    Ok(Arc::new(mask))
}
