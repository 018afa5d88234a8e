//! The DINOv2-small network, as an ONNX graph from pixels to the class token.
//!
//! A node's name says where its time belongs: `embed/…`, `head/…`, or `layerN/KIND/…`,
//! where KIND is `attention.projection`, `attention.core` or `mlp`.

use anyhow::Result;

use super::builder::Builder;
use super::checkpoint::Checkpoint;
use super::int8::Rounded;
use super::{PATCH, WIDTH, positions};
use crate::Precision;
use crate::model::proto::Attribute;

const LAYERS: usize = 12;
const HEADS: i64 = 6;
const HIDDEN: i64 = WIDTH as i64;
const HEAD_WIDTH: i64 = HIDDEN / HEADS;

pub(super) fn graph(checkpoint: &Checkpoint, side: usize, precision: Precision) -> Result<Vec<u8>> {
    let mut b = Builder::new("dinov2-small", checkpoint);
    let mut tokens = embed(&mut b, side)?;
    for layer in 0..LAYERS {
        // The last layer is mostly one token's work, so rounding it would cost accuracy
        // for nothing.
        let is_int8 = precision == Precision::Int8 && layer + 1 < LAYERS;
        tokens = attention(&mut b, layer, &tokens, is_int8)?;
        tokens = mlp(&mut b, layer, &tokens, is_int8)?;
    }
    let class = norm(&mut b, "head/norm", "layernorm", &tokens)?;
    let embedding = b.reshape("head/embedding", &class, &[1, HIDDEN]);
    Ok(b.finish(&embedding, &[1, HIDDEN]))
}

fn embed(b: &mut Builder, side: usize) -> Result<String> {
    let pixels = b.input("pixel_values", &[1, 3, side as i64, side as i64]);
    let kernel = b.weight("embeddings.patch_embeddings.projection.weight")?;
    let bias = b.weight("embeddings.patch_embeddings.projection.bias")?;
    let window = ["kernel_shape", "strides"].map(|name| Attribute::ints(name, &[PATCH as i64; 2]));
    let patches = b.node_with("embed/patches", "Conv", &[&pixels, &kernel, &bias], window);
    let patches = b.reshape("embed/flatten", &patches, &[1, HIDDEN, -1]);
    let patches = b.transpose("embed/tokens", &patches, &[0, 2, 1]);
    let class = b.weight("embeddings.cls_token")?;
    let tokens = b.node_with(
        "embed/class",
        "Concat",
        &[&class, &patches],
        [Attribute::int("axis", 1)],
    );

    let grid = side / PATCH;
    let trained = b.checkpoint.floats("embeddings.position_embeddings")?;
    let shape = [1, (1 + grid * grid) as i64, HIDDEN];
    let positions = b.floats("positions", &shape, &positions::resample(&trained, grid));
    Ok(b.node("embed/positions", "Add", &[&tokens, &positions]))
}

fn attention(b: &mut Builder, layer: usize, tokens: &str, is_int8: bool) -> Result<String> {
    let weights = format!("encoder.layer.{layer}");
    let projection = format!("layer{layer}/attention.projection");
    let core = format!("layer{layer}/attention.core");

    let normed = Operand::normed(
        b,
        &format!("{projection}/norm"),
        &format!("{weights}.norm1"),
        tokens,
        is_int8,
    )?;
    // Only the class token leaves the last layer. The others serve it as keys and values.
    let (asking, kept) = match &normed {
        Operand::Floats(all) if layer + 1 == LAYERS => (
            Some(Operand::Floats(class_token(
                b,
                &format!("{projection}/query.class"),
                all,
            ))),
            class_token(b, &format!("{projection}/residual.class"), tokens),
        ),
        _ => (None, tokens.to_owned()),
    };
    let mut heads = |role: &str, input: &Operand, order: &[i64]| -> Result<String> {
        let weights = format!("{weights}.attention.attention.{role}");
        let all = linear(b, &format!("{projection}/{role}"), &weights, input)?;
        let split = b.reshape(
            &format!("{core}/{role}.split"),
            &all,
            &[1, -1, HEADS, HEAD_WIDTH],
        );
        Ok(b.transpose(&format!("{core}/{role}.heads"), &split, order))
    };
    let query = heads("query", asking.as_ref().unwrap_or(&normed), &[0, 2, 1, 3])?;
    let key = heads("key", &normed, &[0, 2, 3, 1])?;
    let value = heads("value", &normed, &[0, 2, 1, 3])?;

    let scores = b.node(&format!("{core}/scores"), "MatMul", &[&query, &key]);
    let factor = b.floats(
        &format!("{core}/factor"),
        &[],
        &[(HEAD_WIDTH as f32).sqrt().recip()],
    );
    let scores = b.node(&format!("{core}/scale"), "Mul", &[&scores, &factor]);
    let shares = b.node_with(
        &format!("{core}/softmax"),
        "Softmax",
        &[&scores],
        [Attribute::int("axis", -1)],
    );
    let mixed = b.node(&format!("{core}/mix"), "MatMul", &[&shares, &value]);
    let mixed = b.transpose(&format!("{core}/tokens"), &mixed, &[0, 2, 1, 3]);
    let mixed = b.reshape(&format!("{core}/join"), &mixed, &[1, -1, HIDDEN]);
    let mixed = if is_int8 {
        Operand::Bytes(Rounded::of(b, &format!("{projection}/output"), &mixed))
    } else {
        Operand::Floats(mixed)
    };

    let update = linear(
        b,
        &format!("{projection}/output"),
        &format!("{weights}.attention.output.dense"),
        &mixed,
    )?;
    residual(
        b,
        &projection,
        &format!("{weights}.layer_scale1"),
        &kept,
        &update,
    )
}

fn mlp(b: &mut Builder, layer: usize, tokens: &str, is_int8: bool) -> Result<String> {
    let weights = format!("encoder.layer.{layer}");
    let name = format!("layer{layer}/mlp");
    let normed = Operand::normed(
        b,
        &format!("{name}/norm"),
        &format!("{weights}.norm2"),
        tokens,
        is_int8,
    )?;
    let wide = linear(
        b,
        &format!("{name}/up"),
        &format!("{weights}.mlp.fc1"),
        &normed,
    )?;
    let wide = b.node(&format!("{name}/gelu"), "Gelu", &[&wide]);
    let wide = if is_int8 {
        Operand::Bytes(Rounded::by_token(b, &format!("{name}/down"), &wide))
    } else {
        Operand::Floats(wide)
    };
    let update = linear(
        b,
        &format!("{name}/down"),
        &format!("{weights}.mlp.fc2"),
        &wide,
    )?;
    residual(
        b,
        &name,
        &format!("{weights}.layer_scale2"),
        tokens,
        &update,
    )
}

fn class_token(b: &mut Builder, name: &str, tokens: &str) -> String {
    let first = b.ints(&format!("{name}.index"), &[0]);
    b.node_with(
        name,
        "Gather",
        &[tokens, &first],
        [Attribute::int("axis", 1)],
    )
}

fn norm(b: &mut Builder, name: &str, weights: &str, input: &str) -> Result<String> {
    let scale = b.weight(&format!("{weights}.weight"))?;
    let bias = b.weight(&format!("{weights}.bias"))?;
    Ok(b.norm(name, &[input, &scale, &bias]))
}

/// What a matrix product reads.
enum Operand {
    Floats(String),
    Bytes(Rounded),
}

impl Operand {
    fn normed(
        b: &mut Builder,
        name: &str,
        weights: &str,
        input: &str,
        is_int8: bool,
    ) -> Result<Self> {
        Ok(if is_int8 {
            Self::Bytes(Rounded::of_norm(b, name, weights, input)?)
        } else {
            Self::Floats(norm(b, name, weights, input)?)
        })
    }
}

/// PyTorch stores a matrix as outputs by inputs. Both engines fold its transpose at load.
fn linear(b: &mut Builder, name: &str, weights: &str, input: &Operand) -> Result<String> {
    let input = match input {
        Operand::Floats(input) => input,
        Operand::Bytes(rounded) => return rounded.linear(b, name, weights),
    };
    let matrix = b.weight(&format!("{weights}.weight"))?;
    let matrix = b.transpose(&format!("{name}.matrix"), &matrix, &[1, 0]);
    let product = b.node(name, "MatMul", &[input, &matrix]);
    let bias = b.weight(&format!("{weights}.bias"))?;
    Ok(b.node(&format!("{name}.bias"), "Add", &[&product, &bias]))
}

fn residual(
    b: &mut Builder,
    block: &str,
    weights: &str,
    tokens: &str,
    update: &str,
) -> Result<String> {
    let gain = b.weight(&format!("{weights}.lambda1"))?;
    let update = b.node(&format!("{block}/gain"), "Mul", &[update, &gain]);
    Ok(b.node(&format!("{block}/residual"), "Add", &[tokens, &update]))
}
