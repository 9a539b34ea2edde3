//! GeoTIFF and BigTIFF.

mod blocks;
mod codec;
mod decoder;
mod directory;
mod encoding;
mod foreign;
mod long_strip;
mod metadata;
mod picture;
mod predictor;
mod running_sum;
mod tag;
#[cfg(feature = "threads")]
pub(crate) mod write;

use std::sync::Arc;

use treefold::DType;

use self::blocks::TiffImage;
use self::directory::Directory;
use self::metadata::Items;
use crate::image::Image;
use crate::raster::{Contents, Scaling};
use crate::storage::SharedStorage;
use crate::{Crs, Grid, Problem, parse_nodata};

/// The subfile type of a mask at full resolution.
const MASK: u64 = 4;
/// The kinds of extra sample that are alpha.
const ALPHA: [u64; 2] = [1, 2];

/// Reads the headers of the first image of a file.
pub(crate) fn open(name: &str, storage: SharedStorage) -> Result<Contents, Problem> {
    let directories = directory::read_all(storage)?;
    let (first, later) = (&directories[0], &directories[1..]);
    let image = Arc::new(TiffImage::new(first)?);
    let layout = *image.layout();
    let keys = metadata::geo_keys(first)?;
    let transform = metadata::transform(first, &keys)?;
    let crs = keys.names_a_system().then_some(Crs::GeoKeys(keys));

    let mut contents = Contents::new(name, image);
    contents.grid = Grid { transform, crs, ..contents.grid };
    let tag = first.text(tag::GDAL_NODATA)?;
    contents.nodata = parse_nodata(&tag);
    if contents.nodata.is_none() && !tag.trim().is_empty() {
        contents.warnings.push(format!("its nodata tag {tag:?} is not a number, so it matches nothing"));
    }
    contents.scalings = scalings(&Items::read(first)?, layout.bands);
    let marked = first.integers(tag::EXTRA_SAMPLES)?.last().is_some_and(|kind| ALPHA.contains(kind));
    contents.has_alpha = marked && matches!(layout.bands, 2 | 4) && matches!(layout.dtype, DType::U8 | DType::U16);

    for directory in later {
        match directory.integer(tag::SUBFILE_TYPE)?.unwrap_or(0) {
            MASK => {
                contents.masks.push(mask(directory, &*contents.image)?);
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
    Ok(contents)
}

/// Reads the headers of a `.msk` file that belongs to `image`.
#[cfg(any(unix, windows))]
pub(crate) fn open_mask(storage: SharedStorage, image: &dyn Image) -> Result<Arc<dyn Image>, Problem> {
    mask(&directory::read_all(storage)?[0], image)
}

fn mask(directory: &Directory, image: &dyn Image) -> Result<Arc<dyn Image>, Problem> {
    let mask = TiffImage::new(directory)?;
    let (ours, theirs) = (mask.layout(), image.layout());
    if ours.size != theirs.size || ![1, theirs.bands].contains(&ours.bands) || ours.dtype != DType::U8 {
        let [width, height] = ours.size;
        let shape = format!("{width} x {height} pixels in {} bands of {}", ours.bands, ours.dtype.name());
        return Err(Problem::damaged(format!("the mask, of {shape}, does not fit the image")));
    }
    Ok(Arc::new(mask))
}

fn scalings(items: &Items, bands: usize) -> Vec<Scaling> {
    let mut scalings = vec![Scaling::NONE; bands];
    let numbers = |role| {
        let known = items.with_role(role).filter(move |(band, _)| *band < bands);
        known.filter_map(|(band, text)| Some((band, text.parse::<f64>().ok()?)))
    };
    numbers("scale").for_each(|(band, scale)| scalings[band].scale = scale);
    numbers("offset").for_each(|(band, offset)| scalings[band].offset = offset);
    scalings
}
