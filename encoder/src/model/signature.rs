//! Works out how to feed a graph from its input's and output's shapes, and its settings.

use anyhow::{Context, Result, bail, ensure};

use super::proto::{self, Graph, ValueInfo};
use super::settings::Settings;
use crate::preprocess::{Framing, Layout, Tiling};

/// 1 GiB of floats. H3's tile has 3 million.
const MAX_INPUT_VALUES: usize = 1 << 28;

type Axes = Vec<Option<usize>>;

/// How to feed the graph, and the name of the output to keep.
pub(super) fn read(graph: &Graph, settings: &Settings) -> Result<(Framing, String)> {
    let names = |values: &[&ValueInfo]| {
        values
            .iter()
            .map(|value| &*value.name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    // Old exporters list weights as inputs too.
    let is_fed = |input: &&ValueInfo| {
        graph
            .initializer
            .iter()
            .all(|weight| weight.name != input.name)
    };
    let inputs: Vec<_> = graph.input.iter().filter(is_fed).collect();
    let [input] = inputs[..] else {
        bail!(
            "it must take pixels as its one input, and it takes: {}",
            names(&inputs)
        )
    };
    let outputs: Vec<_> = graph.output.iter().collect();
    let output = match (&settings.output, &outputs[..]) {
        (None, [only]) => Some(only),
        (name, all) => all
            .iter()
            .find(|output| name.as_ref() == Some(&output.name)),
    };
    let output = output.with_context(|| {
        format!(
            "its settings must name an `output` out of: {}",
            names(&outputs)
        )
    })?;
    let (axes, output_axes) = (floats(input)?, floats(output)?);

    let (layout, frames, height, width) = match axes[..] {
        [Some(batch @ 2..), ..] => {
            bail!(
                "its batch is fixed at {batch}; export it with a batch of 1, or an \
                 open one"
            )
        }
        [_, Some(3), height, width] => (Layout::Nchw, Some(1), height, width),
        [_, height, width, Some(3)] => (Layout::Nhwc, Some(1), height, width),
        [_, None, height, width] => (Layout::Nchw, Some(1), height, width),
        [_, Some(3), frames, height, width] => (Layout::Ncthw, frames, height, width),
        [_, frames, Some(3), height, width] => (Layout::Ntchw, frames, height, width),
        _ => {
            let axes: Vec<_> = axes
                .iter()
                .map(|axis| axis.map_or("?".into(), |length| length.to_string()))
                .collect();
            bail!(
                "its input is [{}], and not [N,3,H,W], [N,H,W,3], [N,3,T,H,W] or [N,T,3,H,W]",
                axes.join(",")
            )
        }
    };
    let length = |key: &str, fixed: Option<usize>, set: Option<usize>| match (fixed, set) {
        (Some(fixed), Some(set)) if fixed != set => {
            bail!("its settings say `{key} = {set}`, and its graph takes {fixed}")
        }
        _ => fixed.or(set).filter(|&length| length > 0).with_context(|| {
            format!("its graph leaves `{key}` open, so its settings must give it")
        }),
    };
    let size = [
        length("width", width, settings.width)?,
        length("height", height, settings.height)?,
    ];
    let frames = length("frames", frames, settings.frames)?;
    let values = [size[0], size[1], frames]
        .into_iter()
        .fold(3, usize::saturating_mul);
    ensure!(
        values <= MAX_INPUT_VALUES,
        "its input of {values} values is over the limit of {MAX_INPUT_VALUES}"
    );

    let tiling = match output_axes[..] {
        [_, _, _, _, cells] if layout == Layout::Ncthw => Some(tiling(size, cells, settings)?),
        _ => None,
    };
    let has_tile_keys = settings
        .tile_overlap
        .or(settings.latent_cell)
        .or(settings.multiple_of)
        .is_some()
        || settings.drop_last > 0;
    ensure!(
        tiling.is_some() || !has_tile_keys,
        "its settings are for tiles, which need a graph that declares its shapes, \
         from [N,3,T,H,W] to [N,C,t,h,w]"
    );
    let (short_edge, mean, deviation) = (
        settings.short_edge.map(usize::from),
        settings.mean,
        settings.std,
    );
    let side = size[0].min(size[1]);
    ensure!(
        short_edge.is_none_or(|edge| edge >= side),
        "`short-edge` must be at least the input's, {side}"
    );
    Ok((
        Framing {
            layout,
            size,
            frames,
            short_edge,
            mean,
            deviation,
            tiling,
        },
        output.name.clone(),
    ))
}

fn floats(value: &ValueInfo) -> Result<Axes> {
    match value.tensor() {
        Some((proto::FLOAT | proto::FLOAT16, axes)) => Ok(axes),
        _ => bail!("`{}` must be a tensor of float32 or float16", value.name),
    }
}

fn tiling(tile: [usize; 2], cells: Option<usize>, settings: &Settings) -> Result<Tiling> {
    let cell = settings
        .latent_cell
        .or(cells.map(|cells| tile[0] / cells))
        .filter(|&cell| cell > 0);
    let cell = cell.context(
        "its graph doesn't tell the pixels in a latent cell, so its settings must \
         give `latent-cell`",
    )?;
    let shortest = tile[0].min(tile[1]);
    let overlap = settings.tile_overlap.unwrap_or(shortest / 4 / cell * cell);
    let multiple = settings.multiple_of.unwrap_or(cell);
    ensure!(
        overlap < shortest && overlap.is_multiple_of(cell),
        "`tile-overlap` must be a multiple of {cell} under {shortest}"
    );
    ensure!(
        multiple.is_multiple_of(cell) && tile.iter().all(|side| side.is_multiple_of(multiple)),
        "`multiple-of` must be a multiple of {cell} that divides the tile's sides"
    );
    Ok(Tiling {
        overlap,
        cell,
        multiple,
    })
}
