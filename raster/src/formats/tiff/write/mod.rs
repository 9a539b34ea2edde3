//! Writing tiled, compressed GeoTIFFs. The tiles come first and the directory last, when it is known whether the
//! file needs BigTIFF.

pub(crate) mod cog;
mod compression;
mod huffman;
mod place;
mod tags;
mod tile;

use std::collections::BTreeMap;
use std::io::{self, Seek, Write};
use std::ops::Range;

use treefold::{DType, Scalar};

pub use self::compression::Compression;
use self::tags::Tags;
pub(crate) use self::tile::TileEncoder;
use super::predictor::Predictor;
use crate::{GeoKeys, Grid, Tiling};

/// Room for the header of either kind of TIFF.
const HEADER: [u8; 16] = [0; 16];
/// Tiles that finish early wait for their turn, so that the file is the same from run to run; but not past this
/// many bytes.
const MOST_WAITING: usize = 64 << 20;

#[derive(Clone)]
pub(crate) struct Description {
    pub grid: Grid,
    pub keys: Option<GeoKeys>,
    pub bands: usize,
    pub dtype: DType,
    pub nodata: Option<Scalar>,
    /// What is said of each band. It is empty for an overview.
    pub labels: Vec<BandLabel>,
    pub is_overview: bool,
    /// Its width and height, which are multiples of 16.
    pub tile: [usize; 2],
    pub compression: Compression,
    /// Whether to write BigTIFF even if the file is small.
    pub big: bool,
}

#[derive(Clone)]
pub(crate) struct BandLabel {
    pub name: Option<String>,
    pub scaling: Option<[f64; 2]>,
    pub unit: Option<String>,
}

impl Description {
    /// That of a copy in another size.
    pub fn overview(&self, [width, height]: [usize; 2], tile: [usize; 2]) -> Self {
        Self { grid: Grid::new(width, height), keys: None, labels: Vec::new(), is_overview: true, tile, ..*self }
    }

    fn predictor(&self) -> Predictor {
        match self.compression {
            Compression::None => Predictor::None,
            _ if self.dtype.is_float() => Predictor::Float,
            _ => Predictor::Horizontal,
        }
    }

    pub fn tiling(&self) -> Tiling {
        Tiling::new([self.grid.width, self.grid.height], self.tile)
    }
}

pub(crate) struct Writer<'a, W> {
    description: &'a Description,
    out: W,
    len: u64,
    /// Where the tiles lie, band after band.
    extents: Vec<Range<u64>>,
    /// The first window that has not had its turn.
    next: usize,
    waiting: BTreeMap<usize, Vec<Vec<u8>>>,
}

impl<'a, W: Write + Seek> Writer<'a, W> {
    pub fn new(description: &'a Description, mut out: W) -> io::Result<Self> {
        out.write_all(&HEADER)?;
        let extents = vec![0..0; description.bands * description.tiling().len()];
        Ok(Self { description, out, len: HEADER.len() as u64, extents, next: 0, waiting: BTreeMap::new() })
    }

    /// Takes a tile for each band of a window. Each window comes once, in any order.
    pub fn add(&mut self, window: usize, tiles: Vec<Vec<u8>>) -> io::Result<()> {
        self.waiting.insert(window, tiles);
        let overfull = self.waiting.values().flatten().map(Vec::capacity).sum::<usize>() > MOST_WAITING;
        while let Some(first) = self.waiting.first_entry().filter(|first| overfull || *first.key() <= self.next) {
            let (window, tiles) = first.remove_entry();
            for (band, tile) in tiles.iter().enumerate() {
                self.out.write_all(tile)?;
                self.extents[band * self.description.tiling().len() + window] = self.len..self.len + tile.len() as u64;
                self.len += tile.len() as u64;
            }
            self.next = self.next.max(window + 1);
        }
        Ok(())
    }

    /// Gives where the tiles lie, band after band.
    pub fn finish(mut self) -> io::Result<Vec<Range<u64>>> {
        let offset = self.len.next_multiple_of(2);
        self.out.write_all(&HEADER[..(offset - self.len) as usize])?;
        let mut tags = [Tags::new(self.description, &self.extents, self.description.big)];
        if offset + Tags::directories(&tags, offset).len() as u64 > u32::MAX.into() {
            tags = [Tags::new(self.description, &self.extents, true)];
        }
        self.out.write_all(&Tags::directories(&tags, offset))?;
        self.out.rewind()?;
        self.out.write_all(&tags[0].header(offset)).map(|()| self.extents)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_past_4_gib_becomes_bigtiff() {
        let grid = Grid::new(16, 16);
        let description = Description {
            grid,
            keys: None,
            bands: 1,
            dtype: DType::U8,
            nodata: None,
            labels: Vec::new(),
            is_overview: false,
            tile: [16; 2],
            compression: Compression::Deflate,
            big: false,
        };
        for (written, version) in [(u64::from(u32::MAX) - 1000, 42), (u64::from(u32::MAX) - 50, 43)] {
            let mut file = io::Cursor::new(Vec::new());
            let mut writer = Writer::new(&description, &mut file).unwrap();
            writer.len = written;
            writer.add(0, vec![vec![0; 10]]).unwrap();
            writer.finish().unwrap();
            assert_eq!(file.get_ref()[2], version);
        }
    }
}
