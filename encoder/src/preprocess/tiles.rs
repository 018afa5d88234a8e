//! Lays overlapping tiles over a frame, and joins their latents again.
//!
//! Both follow the rules of MiniMax H3's video autoencoder, whose latents depend on them.

use anyhow::{Result, bail};

use crate::Tensor;

/// All in pixels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    /// The least that neighbours share.
    pub overlap: usize,
    /// The side of one latent cell.
    pub cell: usize,
    /// A frame is cropped until its sides are multiples of this.
    pub multiple: usize,
}

/// The tiles of one frame size. Pairs are across, then down, and lengths are in latent
/// cells.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    cell: usize,
    tile: [usize; 2],
    starts: [Vec<usize>; 2],
}

impl Grid {
    pub(crate) fn new(tiling: Tiling, frame: [usize; 2], tile: [usize; 2]) -> Self {
        let [frame, tile] = [frame, tile].map(|size| size.map(|length| length / tiling.cell));
        let starts =
            [0, 1].map(|axis| starts(frame[axis], tile[axis], tiling.overlap / tiling.cell));
        Self {
            cell: tiling.cell,
            tile,
            starts,
        }
    }

    /// Each tile's left and top in pixels, row by row.
    pub(crate) fn corners(&self) -> Vec<[usize; 2]> {
        let [lefts, tops] = &self.starts;
        tops.iter()
            .flat_map(|top| {
                lefts
                    .iter()
                    .map(move |left| [left * self.cell, top * self.cell])
            })
            .collect()
    }

    /// Joins outputs of `[1, C, T, h, w]` into one `[C, H, W]` for each of the T latent
    /// frames.
    pub(crate) fn stitch(&self, tiles: &[Tensor]) -> Result<Vec<Tensor>> {
        let (channels, frames) = match tiles[0].shape[..] {
            [1, channels, frames, height, width]
                if [width, height] == self.tile
                    && tiles.iter().all(|tile| tile.shape == tiles[0].shape) =>
            {
                (channels, frames)
            }
            _ => bail!(
                "the model's output has the shape {:?}, not one cell for each {} \
                 pixels; set `latent-cell`",
                tiles[0].shape,
                self.cell
            ),
        };
        let [columns, rows] = [0, 1].map(|axis| places(&self.starts[axis], self.tile[axis]));
        let latent = |frame: usize| {
            let mut values = Vec::with_capacity(channels * rows.len() * columns.len());
            for channel in 0..channels {
                let at = |(row, y): (usize, usize), (column, x): (usize, usize)| {
                    tiles[row * self.starts[0].len() + column].values
                        [((channel * frames + frame) * self.tile[1] + y) * self.tile[0] + x]
                };
                for (row, column) in rows
                    .iter()
                    .flat_map(|row| columns.iter().map(move |column| (row, column)))
                {
                    // First with the tile above, then with the one to the left, each as
                    // it came.
                    let mut value = at(row.own, column.own);
                    if let Some((above, share)) = row.earlier {
                        value += share * (at(above, column.own) - value);
                    }
                    if let Some((left, share)) = column.earlier {
                        value += share * (at(row.own, left) - value);
                    }
                    values.push(value);
                }
            }
            Tensor::new(vec![channels, rows.len(), columns.len()], values)
        };
        Ok((0..frames).map(latent).collect())
    }
}

/// The fewest tiles that cover `length`. What they have to spare widens the overlaps,
/// the first ones first.
fn starts(length: usize, tile: usize, overlap: usize) -> Vec<usize> {
    let gaps = (length - tile).div_ceil(tile - overlap);
    let spare = gaps * (tile - overlap) - (length - tile);
    let widened = |gap: usize| {
        spare
            .checked_div(gaps)
            .map_or(0, |each| each * gap + gap.min(spare % gaps))
    };
    (0..=gaps)
        .map(|gap| gap * (tile - overlap) - widened(gap))
        .collect()
}

/// Where one cell of an axis lies, as a tile's index and an offset in that tile.
struct Place {
    own: (usize, usize),
    /// Also in the tile before, whose share fades from 1 to 0 over the overlap.
    earlier: Option<((usize, usize), f32)>,
}

fn places(starts: &[usize], tile: usize) -> Vec<Place> {
    let place = |cell: usize| {
        let index = starts.partition_point(|&start| start <= cell) - 1;
        let earlier = index
            .checked_sub(1)
            .filter(|&before| cell < starts[before] + tile)
            .map(|before| {
                let end = starts[before] + tile;
                (
                    (before, cell - starts[before]),
                    (end - cell) as f32 / (end - starts[index]) as f32,
                )
            });
        Place {
            own: (index, cell - starts[index]),
            earlier,
        }
    };
    (0..starts[starts.len() - 1] + tile).map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_the_frame_exactly() {
        let lefts = |width| -> Vec<_> {
            let grid = Grid::new(
                Tiling {
                    overlap: 64,
                    cell: 16,
                    multiple: 32,
                },
                [width, 256],
                [256; 2],
            );
            grid.corners().iter().map(|corner| corner[0]).collect()
        };
        assert_eq!(lefts(256), [0]);
        assert_eq!(lefts(288), [0, 32]);
        assert_eq!(lefts(448), [0, 192]);
        assert_eq!(lefts(768), [0, 160, 336, 512]);
    }

    #[test]
    fn overlaps_fade_from_above_and_then_from_the_left() {
        let grid = Grid::new(
            Tiling {
                overlap: 2,
                cell: 1,
                multiple: 1,
            },
            [4, 4],
            [3, 3],
        );
        let tiles =
            [0.0, 4.0, 8.0, 16.0].map(|value| Tensor::new(vec![1, 1, 1, 3, 3], vec![value; 9]));
        let expected = [
            [0.0, 0.0, 2.0, 4.0],
            [0.0, 8.0, 6.0, 4.0],
            [4.0, 8.0, 9.0, 10.0],
            [8.0, 8.0, 12.0, 16.0],
        ];
        assert_eq!(*grid.stitch(&tiles).unwrap()[0].values, expected.concat());
    }
}
