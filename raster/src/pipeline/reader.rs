//! Windows of a source, on one thread.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use treefold::{Context, DynArray};

use crate::expression::{Frame, Reach, Site, part_of};
use crate::geo::area::Area;
use crate::pixels::buffer::with_word;
use crate::sources::assemble::BlockCache;
use crate::sources::source::Feed;
use crate::{BandReader, Layer, Plane, Result, Source, Window};

/// A tap of a layer, and the pixel of a grid on which that is read.
type TapOnGrid = (usize, [usize; 2]);

/// All that a layer without a program reads.
const STORED: TapOnGrid = (0, [1, 1]);

/// Decodes and computes windows of all layers of a source.
pub(crate) struct Reader<'a> {
    context: &'a Context,
    source: &'a Source,
    feeds: Vec<FeedReader<'a>>,
    /// For all that each layer reads, its feed and its plane in that.
    taps: Vec<BTreeMap<TapOnGrid, (usize, usize)>>,
    /// Whether it matters to a layer where its pixels lie, and what lies around them.
    is_spatial: bool,
    /// The windows of the finest grid that, side by side, make the last one. They are joined unless that matters.
    pieces: Vec<Window>,
    layers: Vec<Plane>,
}

struct FeedReader<'a> {
    feed: &'a Feed,
    reader: BandReader,
    /// The planes of the last window, unless it was one window of the raster as it stands.
    composed: Vec<Plane>,
    is_composed: bool,
    /// The height and width of the planes.
    shape: [usize; 2],
    /// For each piece of the window, what was read around it, and its first column in the planes.
    areas: Vec<(Area, usize)>,
    /// For each plane, the array that all layers share once one has asked for it.
    arrays: Vec<OnceCell<DynArray>>,
}

/// A window of a layer.
pub(crate) enum Pixels<'a> {
    Stored(&'a Plane),
    /// Not computed yet, so that it can be fused with what uses it.
    Lazy(DynArray),
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a Context, source: &'a Source, feeds: &'a [Feed], cache: &BlockCache) -> Self {
        let taps = source.layers().iter().map(|layer| {
            let find = |(input, Reach { pixel, .. }): (usize, Reach)| {
                let tap = &layer.taps[input];
                let feed = feeds.iter().position(|feed| feed.serves(tap, pixel))?;
                Some(((input, pixel), (feed, feeds[feed].bands.iter().position(|&band| band == tap.band)?)))
            };
            layer.reads().filter_map(find).collect()
        });
        let reader = |feed: &'a Feed| FeedReader {
            feed,
            reader: BandReader::new(&feed.raster, &feed.bands, cache),
            composed: Vec::new(),
            is_composed: false,
            shape: [0; 2],
            areas: Vec::new(),
            arrays: vec![OnceCell::new(); feed.bands.len()],
        };
        Self {
            context,
            source,
            taps: taps.collect(),
            feeds: feeds.iter().map(reader).collect(),
            is_spatial: source.layers().iter().any(Layer::is_spatial),
            pieces: Vec::new(),
            layers: Vec::new(),
        }
    }

    /// Decodes what the layers need of `window`.
    pub fn load(&mut self, window: Window) -> Result<()> {
        let pieces: Vec<_> = self.source.pieces_of(window).collect();
        self.feeds.iter_mut().try_for_each(|feed| feed.load(&pieces))?;
        self.pieces = if self.is_spatial { pieces } else { vec![window] };
        self.feeds.iter_mut().for_each(|feed| feed.lay_out(&self.pieces, self.is_spatial));
        Ok(())
    }

    /// A layer of the window that was loaded last, as a lazy masked array of shape `[height, width]`.
    ///
    /// On the CPU it shares the decoded pixels, so one that outlives the next load makes that copy them.
    pub fn array(&self, layer: usize) -> Result<DynArray> {
        let parts = (0..self.pieces.len()).map(|piece| self.piece_of(layer, piece));
        match &parts.collect::<treefold::Result<Vec<_>>>()?[..] {
            [whole] => Ok(whole.clone()),
            parts => Ok(DynArray::concat(&Vec::from_iter(parts), 1)?),
        }
    }

    fn piece_of(&self, index: usize, piece: usize) -> treefold::Result<DynArray> {
        let (layer, area) = (&self.source.layers()[index], Area::from(self.pieces[piece]));
        let read = |input: usize, frame: &Frame| {
            let (feed, plane) = self.taps[index][&(input, frame.pixel)];
            self.feeds[feed].view(self.context, plane, piece, frame)
        };
        let Some(program) = &layer.program else { return read(0, &Frame { area, pixel: [1, 1] }) };
        let site = Site {
            context: self.context,
            ground: self.is_spatial.then(|| self.source.ground()),
            resolutions: &layer.resolutions(),
            pixel: layer.placed_pixel,
            read: &read,
        };
        program.evaluate(&site, area)
    }

    /// A layer of the window that was loaded last.
    pub fn pixels(&self, layer: usize) -> Result<Pixels<'_>> {
        match (&self.source.layers()[layer].program, self.taps[layer].get(&STORED)) {
            (None, Some(&(feed, plane))) if self.feeds[feed].feed.reach == Reach::WINDOW => {
                Ok(Pixels::Stored(&self.feeds[feed].planes()[plane]))
            }
            _ => self.array(layer).map(Pixels::Lazy),
        }
    }

    /// The pixels of `window`, in a plane for each layer.
    pub fn read(&mut self, window: Window) -> Result<&[Plane]> {
        self.load(window)?;
        let layers = self.source.layers();
        let in_order = |index: usize| layers[index].program.is_none() && self.taps[index][&STORED] == (0, index);
        if (0..layers.len()).all(in_order) {
            return Ok(self.feeds[0].planes());
        }
        let mut planes = std::mem::take(&mut self.layers);
        planes.resize(layers.len(), Plane::new(layers[0].dtype(), None));
        for (layer, plane) in planes.iter_mut().enumerate() {
            match self.pixels(layer)? {
                Pixels::Stored(stored) => plane.copy_from(stored),
                Pixels::Lazy(lazy) => plane.read_from(&lazy)?,
            }
        }
        self.layers = planes;
        Ok(&self.layers)
    }
}

impl FeedReader<'_> {
    /// Reads what lies around `pieces` of the finest grid, side by side.
    fn load(&mut self, pieces: &[Window]) -> Result<()> {
        let feed = self.feed;
        let pieces: Vec<_> = pieces.iter().flat_map(|&piece| feed.pieces_around(piece)).collect();
        let window = Window { width: pieces.iter().map(|piece| piece.width).sum(), ..pieces[0] };
        self.shape = [window.height, window.width];
        // The planes are written in place once no array shares them.
        self.arrays.fill(OnceCell::new());
        let is_reached = pieces.iter().all(|&piece| feed.reached(piece) == piece);
        self.is_composed = !(is_reached && pieces.len() == 1 && feed.repeats() == [1, 1]);
        if !self.is_composed {
            return self.reader.read(pieces[0]).map(drop);
        }
        self.composed.resize(feed.bands.len(), Plane::new(feed.raster.dtype(), feed.raster.nodata_range()));
        for plane in &mut self.composed {
            let bytes = window.len() * plane.dtype.size();
            plane.samples_mut().resize(bytes);
            plane.mask.clear();
        }
        let mut column = 0;
        for piece in pieces {
            let to = feed.reached(piece);
            if to != piece {
                // What the raster does not reach stays hidden.
                for row in self.composed.iter_mut().flat_map(|plane| mask_of(plane).chunks_mut(window.width)) {
                    row[column..][..piece.width].fill(0);
                }
            }
            if !to.is_empty() {
                let zoom = Zoom { to, factors: feed.repeats(), column, stride: window.width };
                for (coarse, fine) in self.reader.read(to.covered_by(feed.repeats()))?.iter().zip(&mut self.composed) {
                    with_word!(coarse.dtype.size(), W => {
                        zoom.apply::<W>(cast_slice(coarse.bytes()), cast_slice_mut(fine.samples_mut()));
                    });
                    match coarse.mask() {
                        Some(mask) => zoom.apply(mask, mask_of(fine)),
                        None if to != piece => zoom.apply(&vec![1; coarse.len()], mask_of(fine)),
                        None => {}
                    }
                }
            }
            column += piece.width;
        }
        Ok(())
    }

    fn lay_out(&mut self, pieces: &[Window], is_spatial: bool) {
        let mut column = 0;
        self.areas.clear();
        for &piece in pieces {
            let area = if is_spatial { self.feed.around(piece) } else { piece.into() };
            let width = area.shape()[1];
            self.areas.push((area, column));
            column += width;
        }
    }

    /// A frame of the feed's grid around a piece.
    fn view(&self, context: &Context, plane: usize, piece: usize, frame: &Frame) -> treefold::Result<DynArray> {
        let array = match self.arrays[plane].get() {
            Some(array) => array,
            None => {
                let array = self.planes()[plane].to_array(context)?.reshape(self.shape)?;
                self.arrays[plane].get_or_init(|| array)
            }
        };
        let (area, column) = &self.areas[piece];
        let [rows, columns] = frame.area.within(area);
        if [rows.len(), columns.len()] == self.shape {
            return Ok(array.clone());
        }
        part_of(array, [rows, column + columns.start..column + columns.end])
    }

    fn planes(&self) -> &[Plane] {
        if self.is_composed { &self.composed } else { self.reader.planes() }
    }
}

/// The mask of a plane, which hides nothing if it is new.
fn mask_of(plane: &mut Plane) -> &mut [u8] {
    plane.mask.resize(plane.len(), 1);
    &mut plane.mask
}

/// Repeats the pixels of a coarse grid over the window `to` of a fine one.
struct Zoom {
    to: Window,
    factors: [usize; 2],
    /// Where that window starts in each row of the output, and the length of those rows.
    column: usize,
    stride: usize,
}

impl Zoom {
    /// `coarse` holds the pixels that cover the window.
    fn apply<W: Pod>(&self, coarse: &[W], fine: &mut [W]) {
        let ([across, down], width, from) = (self.factors, self.to.width, self.to.covered_by(self.factors));
        for (row, y) in (self.to.y..self.to.bottom()).enumerate() {
            let start = row * self.stride + self.column;
            if row > 0 && y % down != 0 {
                fine.copy_within(start - self.stride..start - self.stride + width, start);
                continue;
            }
            let values = &coarse[(y / down - from.y) * from.width..][..from.width];
            let (first, rest) = fine[start..][..width].split_at_mut(width.min(across - self.to.x % across));
            first.fill(values[0]);
            rest.chunks_mut(across).zip(&values[1..]).for_each(|(run, value)| run.fill(*value));
        }
    }
}
