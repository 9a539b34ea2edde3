//! The smaller copies of an image that follow it in its file, or make up an `.ovr` file.

use std::cmp::Reverse;
use std::sync::Arc;

use super::blocks::TiffImage;
use super::directory::{self, Directory};
use super::{MASK, OVERVIEW, tag};
use crate::Problem;
use crate::formats::image::{Image, Layout, Mask, Overview};
use crate::storage::SharedStorage;

/// Those of an `.ovr` file, largest first.
pub(crate) fn open_overviews(storage: SharedStorage, full: &Layout) -> Result<Vec<Overview>, Problem> {
    let overviews = among(&directory::read_all(storage.clone())?, full);
    storage.rest();
    overviews
}

/// The images of a file that are overviews of `full`, largest first.
pub(super) fn among(directories: &[Directory], full: &Layout) -> Result<Vec<Overview>, Problem> {
    let (mut images, mut masks) = (Vec::new(), Vec::new());
    for (index, directory) in directories.iter().enumerate() {
        match directory.integer(tag::SUBFILE_TYPE)?.unwrap_or(0) {
            kind if kind == OVERVIEW | MASK => masks.push(Arc::new(TiffImage::new(directory)?)),
            // Not all writers mark the first image of an `.ovr` file.
            kind if kind == OVERVIEW || index == 0 => images.push(TiffImage::new(directory)?),
            // A further page: the overviews from here on are its own.
            0 | 2 => break,
            _ => {}
        }
    }
    images.retain(|TiffImage { layout, .. }| {
        let is_smaller = layout.size != full.size && (0..2).all(|axis| layout.size[axis] <= full.size[axis]);
        is_smaller && (layout.bands, layout.dtype) == (full.bands, full.dtype)
    });
    images.sort_by_key(|image| Reverse(image.layout.size));
    let with_mask = |image: TiffImage| {
        let fits = |mask: &Layout| mask.size == image.layout.size && mask.dtype == treefold::DType::U8;
        let mask = masks.iter().find(|mask| fits(mask.layout())).map(|mask| Mask::of_all(mask.clone(), full.bands));
        Overview { image: Arc::new(image), mask }
    };
    Ok(images.into_iter().map(with_mask).collect())
}
