//! Windows of a source, on one thread.

use bytemuck::{Pod, cast_slice};
use treefold::Context;

use crate::assemble::BlockCache;
use crate::buffer::with_word;
use crate::expression::Lazy;
use crate::source::Feed;
use crate::{BandReader, Plane, Result, Source, Window};

/// Decodes and computes windows of all layers of a source.
pub(crate) struct Reader<'a> {
    context: &'a Context,
    source: &'a Source,
    feeds: Vec<FeedReader<'a>>,
    /// For each tap of each layer, its feed and its plane in that. Unused taps have none.
    slots: Vec<Vec<Option<(usize, usize)>>>,
    /// The number of pixels in the last window.
    len: usize,
    layers: Vec<Plane>,
}

struct FeedReader<'a> {
    feed: &'a Feed,
    reader: BandReader,
    /// The planes on the finest grid, where the raster is coarser.
    enlarged: Vec<Plane>,
}

/// A window of a layer.
pub(crate) enum Pixels<'a> {
    Stored(&'a Plane),
    /// Not computed yet, so that it can be fused with what uses it.
    Lazy(Lazy),
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a Context, source: &'a Source, feeds: &'a [Feed], cache: &BlockCache) -> Self {
        let slots = source.layers().iter().map(|layer| {
            let mut slots = vec![None; layer.taps.len()];
            for (index, tap) in layer.used_taps() {
                let feed = feeds.iter().position(|feed| feed.serves(tap));
                slots[index] =
                    feed.and_then(|feed| Some((feed, feeds[feed].bands.iter().position(|&band| band == tap.band)?)));
            }
            slots
        });
        let reader = |feed: &'a Feed| FeedReader {
            feed,
            reader: BandReader::new(&feed.raster, &feed.bands, cache),
            enlarged: Vec::new(),
        };
        Self {
            context,
            source,
            slots: slots.collect(),
            feeds: feeds.iter().map(reader).collect(),
            len: 0,
            layers: Vec::new(),
        }
    }

    /// Decodes what the layers need of `window`.
    pub fn load(&mut self, window: Window) -> Result<()> {
        self.len = window.len();
        let window = self.source.uncropped(window);
        self.feeds.iter_mut().try_for_each(|feed| feed.load(window))
    }

    /// A layer of the window that was loaded last.
    pub fn pixels(&self, layer: usize) -> Result<Pixels<'_>> {
        let plane = |slot: &Option<(usize, usize)>| slot.map(|(feed, plane)| &self.feeds[feed].planes()[plane]);
        let planes: Vec<_> = self.slots[layer].iter().map(plane).collect();
        match (&self.source.layers()[layer].program, &planes[..]) {
            (Some(program), _) => program.evaluate(self.context, self.len, &planes).map(Pixels::Lazy),
            (None, [Some(plane)]) => Ok(Pixels::Stored(plane)),
            (None, _) => unreachable!("a layer without a program reads one band"),
        }
    }

    /// The pixels of `window`, in a plane for each layer.
    pub fn read(&mut self, window: Window) -> Result<&[Plane]> {
        self.load(window)?;
        let layers = self.source.layers();
        let in_order =
            |(index, slots): (usize, &Vec<_>)| layers[index].program.is_none() && slots[..] == [Some((0, index))];
        if self.slots.iter().enumerate().all(in_order) {
            return Ok(self.feeds[0].planes());
        }
        let mut planes = std::mem::take(&mut self.layers);
        planes.resize(layers.len(), Plane::new(layers[0].dtype(), None));
        for (layer, plane) in planes.iter_mut().enumerate() {
            match self.pixels(layer)? {
                Pixels::Stored(stored) => plane.copy_from(stored),
                Pixels::Lazy(lazy) => lazy.store(plane)?,
            }
        }
        self.layers = planes;
        Ok(&self.layers)
    }
}

impl FeedReader<'_> {
    fn load(&mut self, window: Window) -> Result<()> {
        let area = self.feed.covering(window);
        let planes = self.reader.read(area)?;
        if self.feed.factors == [1, 1] {
            return Ok(());
        }
        self.enlarged.resize(planes.len(), Plane::new(planes[0].dtype, planes[0].nodata));
        let zoom = Zoom { from: area, to: window, factors: self.feed.factors };
        for (coarse, fine) in planes.iter().zip(&mut self.enlarged) {
            with_word!(coarse.dtype.size(), W => {
                zoom.apply::<W>(cast_slice(&coarse.samples), fine.samples.resized(window.len()));
            });
            fine.mask.clear();
            if let Some(mask) = coarse.mask() {
                fine.mask.resize(window.len(), 0);
                zoom.apply(mask, &mut fine.mask);
            }
        }
        Ok(())
    }

    fn planes(&self) -> &[Plane] {
        if self.feed.factors == [1, 1] { self.reader.planes() } else { &self.enlarged }
    }
}

/// Repeats the pixels of a window of a coarse grid over a window of a fine one.
struct Zoom {
    from: Window,
    to: Window,
    factors: [usize; 2],
}

impl Zoom {
    fn apply<W: Pod>(&self, coarse: &[W], fine: &mut [W]) {
        let ([across, down], width) = (self.factors, self.to.width);
        for (row, y) in (self.to.y..self.to.bottom()).enumerate() {
            if row > 0 && y % down != 0 {
                fine.copy_within((row - 1) * width..row * width, row * width);
                continue;
            }
            let values = &coarse[(y / down - self.from.y) * self.from.width..][..self.from.width];
            let (first, rest) = fine[row * width..][..width].split_at_mut(width.min(across - self.to.x % across));
            first.fill(values[0]);
            rest.chunks_mut(across).zip(&values[1..]).for_each(|(run, value)| run.fill(*value));
        }
    }
}
