//! Operators from outside the ONNX standard, which ONNX Runtime's optimiser writes.

use rten_onnx::onnx::{ModelProto, OperatorSetIdProto};

use crate::generated::{Graph, LEVELS, counting};
use crate::run::{Folder, encode};

const DOMAIN: &str = "com.microsoft";

#[test]
fn the_fallback_runs_a_contrib_operator() {
    let folder = Folder::new();
    folder.write("in.y4m", counting("24:1", 3));
    let path = Graph::mean(&["FastGelu"]).save(&folder, LEVELS);
    let mut model = ModelProto::parse_buf(&std::fs::read(&path).unwrap()).unwrap();
    let nodes = &mut model.graph.as_mut().unwrap().node;
    nodes.last_mut().unwrap().domain = Some(DOMAIN.into());
    model.opset_import.push(OperatorSetIdProto {
        domain: Some(DOMAIN.into()),
        version: Some(1),
    });
    folder.write("model.onnx", model.write_buf().unwrap());

    let arguments = ["in.y4m", "--path", "fallback", "--model"];
    let (summary, rows) = folder.embed(encode().args(arguments).arg(&path));
    let hundredths: Vec<_> = rows.iter().map(|row| (row[0] * 100.0).round()).collect();
    assert_eq!(summary["path"], "fallback");
    // GELU of the frames' levels: 0, 1 and 2.
    assert_eq!(hundredths, [0.0, 84.0, 195.0]);
}
