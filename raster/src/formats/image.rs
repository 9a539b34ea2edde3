//! The interface between the decoders and the rest of the crate.

use std::sync::Arc;

use treefold::DType;

use crate::pixels::buffer::Buffer;
use crate::{Problem, Tiling};

/// The size of the blocks of an image that is stored as one run of rows.
const STRIP_BYTES: usize = 1 << 20;

/// The most pixels of a band: the whole Earth at 7 m.
const MOST_PIXELS: u64 = 1 << 44;

/// Pixels that are stored in blocks, which threads decode independently.
pub(crate) trait Image: Send + Sync {
    fn layout(&self) -> &Layout;

    /// A decoder for one thread.
    fn decoder(self: Arc<Self>) -> Box<dyn Decoder>;

    /// Learns which blocks will be decoded next, in their order.
    #[cfg(feature = "threads")]
    fn expect(&self, _blocks: &mut dyn Iterator<Item = usize>) {}

    /// Fails if the blocks decoded so far cannot be trusted: their file has changed, or a checksum that lies beyond
    /// them is wrong.
    fn verify(&self) -> Result<(), Problem> {
        Ok(())
    }

    /// Gives back what reading holds on to, such as an open file. Decoding takes it up again.
    fn rest(&self) {}
}

/// Bytes that are 0 where a pixel of another image is hidden.
#[derive(Clone)]
pub(crate) struct Mask {
    pub image: Arc<dyn Image>,
    /// For each band of the other image, the band that masks it.
    pub bands: Vec<Option<usize>>,
}

impl Mask {
    /// The mask of an image of `bands`, with one band for all or one for each.
    pub fn of_all(image: Arc<dyn Image>, bands: usize) -> Self {
        let last = image.layout().bands - 1;
        Self { image, bands: (0..bands).map(|band| Some(band.min(last))).collect() }
    }
}

/// A smaller copy of an image.
#[cfg(feature = "threads")]
pub(crate) struct Overview {
    pub image: Arc<dyn Image>,
    pub mask: Option<Mask>,
}

/// Reads the headers of the overviews that one file holds.
#[cfg(feature = "threads")]
pub(crate) type OpenOverviews = Arc<dyn Fn() -> crate::Result<Vec<Overview>> + Send + Sync>;

pub(crate) trait Decoder: Send {
    /// Decodes the rows of a block that lie within the image, each as wide as a whole block, in the byte order of
    /// this machine. Gives `false` for a sparse block, which has no pixels stored.
    fn decode(&mut self, block: usize, out: &mut Buffer) -> Result<bool, Problem>;
}

/// How an image is divided into blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub size: [usize; 2],
    pub bands: usize,
    pub dtype: DType,
    pub block: [usize; 2],
    /// Whether each band has blocks of its own, numbered band after band. Otherwise a block interleaves them.
    pub planar: bool,
}

impl Layout {
    /// Whether an image may have this width and height.
    pub fn allows([width, height]: [usize; 2]) -> bool {
        width.max(height) < 1 << 31 && width as u64 * height as u64 <= MOST_PIXELS
    }

    pub fn tiling(&self) -> Tiling {
        Tiling::new(self.size, self.block)
    }

    /// The number of samples that a block holds for each pixel.
    pub fn samples(&self) -> usize {
        if self.planar { 1 } else { self.bands }
    }

    /// The size of a decoded row of a block.
    pub fn row_bytes(&self) -> usize {
        self.block[0] * self.samples() * self.dtype.size()
    }

    /// The size of a decoded block.
    pub fn block_bytes(&self) -> usize {
        self.block[1] * self.row_bytes()
    }

    /// The number of rows of a block that lie within the image.
    pub fn rows_in(&self, block: usize) -> usize {
        let tiling = self.tiling();
        tiling.window(block % tiling.len()).height
    }

    /// The height of the blocks into which a run of rows is best cut.
    pub fn strip_rows(&self) -> usize {
        (STRIP_BYTES / self.row_bytes()).clamp(1, self.size[1])
    }
}

/// An array of bands, rows and columns that the caller holds in memory.
pub(crate) struct Pixels<B> {
    layout: Layout,
    bytes: B,
}

impl<B: AsRef<[u8]>> Pixels<B> {
    /// `None` unless the shape is not empty and `bytes` has its size.
    pub fn new(dtype: DType, [bands, height, width]: [usize; 3], bytes: B) -> Option<Self> {
        let len = [bands, height, width].into_iter().try_fold(dtype.size(), usize::checked_mul)?;
        if len == 0 || len != bytes.as_ref().len() {
            return None;
        }
        let mut layout = Layout { size: [width, height], bands, dtype, block: [width, height], planar: true };
        layout.block[1] = layout.strip_rows();
        Some(Self { layout, bytes })
    }
}

impl<B: AsRef<[u8]> + Send + Sync + 'static> Image for Pixels<B> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn decoder(self: Arc<Self>) -> Box<dyn Decoder> {
        Box::new(self)
    }
}

impl<B: AsRef<[u8]> + Send + Sync> Decoder for Arc<Pixels<B>> {
    fn decode(&mut self, block: usize, out: &mut Buffer) -> Result<bool, Problem> {
        let (layout, tiling) = (&self.layout, self.layout.tiling());
        let (band, window) = (block / tiling.len(), tiling.window(block % tiling.len()));
        let start = (band * layout.size[1] + window.y) * layout.row_bytes();
        let rows = &self.bytes.as_ref()[start..][..window.height * layout.row_bytes()];
        out.resized(rows.len()).copy_from_slice(rows);
        Ok(true)
    }
}
