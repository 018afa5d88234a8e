//! Tells a node's layer and kind of work from its name.

use crate::engine::NodeRun;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Label {
    pub layer: String,
    pub kind: &'static str,
}

/// An engine gives some fused nodes names of its own. Those belong with the node before
/// them.
pub(super) fn labels(nodes: &[NodeRun]) -> Vec<Label> {
    let mut last = Label {
        layer: "unnamed".into(),
        kind: "other",
    };
    let label = |node: &NodeRun| {
        if let Some(layer) = layer(&node.name) {
            last = Label {
                layer,
                kind: kind(&node.name.to_lowercase()),
            };
        }
        let is_convolution = last.kind == "other" && node.operator.contains("Conv");
        Label {
            layer: last.layer.clone(),
            kind: if is_convolution {
                "convolution"
            } else {
                last.kind
            },
        }
    };
    nodes.iter().map(label).collect()
}

/// The path up to its first numbered part, as in `/encoder/layer.3/mlp/MatMul`, or else
/// its first part.
pub(super) fn layer(name: &str) -> Option<String> {
    let parts: Vec<_> = name
        .trim_matches('/')
        .rsplit_once('/')?
        .0
        .split('/')
        .collect();
    let numbered = parts
        .iter()
        .position(|part| part.ends_with(|last: char| last.is_ascii_digit()));
    Some(parts[..=numbered.unwrap_or(0)].join("/"))
}

/// Our own names, and the module names that PyTorch's exporter leaves.
fn kind(name: &str) -> &'static str {
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if has(&["attention.core"]) {
        "attention core"
    } else if has(&["attention", "attn"]) {
        let is_projection = has(&["proj", "query", "key", "value", "qkv", "dense", "to_"]);
        if is_projection {
            "attention projections"
        } else {
            "attention core"
        }
    } else if has(&["mlp", "ffn", "intermediate", "output/dense"]) {
        "MLP"
    } else {
        "other"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_names_and_pytorchs_are_understood() {
        let cases = [
            ("Conv_0", "Conv", "unnamed", "convolution"),
            ("embed/class", "Concat", "embed", "other"),
            (
                "layer3/attention.core/key.split",
                "Reshape",
                "layer3",
                "attention core",
            ),
            ("layer3/mlp/up", "MatMul", "layer3", "MLP"),
            ("BiasGelu_token_7", "BiasGelu", "layer3", "MLP"),
            (
                "/encoder/layer.4/attention/attention/key/MatMul",
                "MatMul",
                "encoder/layer.4",
                "attention projections",
            ),
            (
                "/encoder/layer.4/attention/attention/MatMul_1",
                "MatMul",
                "encoder/layer.4",
                "attention core",
            ),
        ];
        let nodes = cases.map(|case| NodeRun {
            name: case.0.into(),
            operator: case.1.into(),
            ..NodeRun::default()
        });
        assert_eq!(
            labels(&nodes),
            cases.map(|case| Label {
                layer: case.2.into(),
                kind: case.3
            })
        );
    }
}
