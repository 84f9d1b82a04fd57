//! Which nodes must be revisited when the fact of another changes.

use super::{CallNode, Graph, Node, Op};

/// The uses of each node whose fact can change, by user.
#[derive(Default)]
pub(super) struct Users {
    /// Where each node's uses start in `uses`, and then where the last one's end. It is empty if there
    /// are none.
    starts: Box<[u32]>,
    /// Each user, with the position of the operand.
    uses: Box<[(Node, u32)]>,
}

impl Users {
    /// `scratch` is any list, and is left empty.
    pub(super) fn new(graph: &Graph, scratch: &mut Vec<(Node, Node, u32)>) -> Self {
        let mut starts: Box<[u32]> = vec![0; graph.nodes.len() + 1].into();
        for (user, data) in (0..).map(Node).zip(&graph.nodes) {
            // The arguments of a call that nobody hears of are kept only for queries.
            let mut first: usize = 0;
            if let Op::Call(index) = data.op
                && let CallNode { informs: None, follows: None, returned: None, layout, .. } =
                    graph.calls[index as usize]
            {
                first = layout.input_count();
            }
            for (position, &used) in graph.operands(user).iter().enumerate().skip(first) {
                if !matches!(graph.node(used).op, Op::Constant(_) | Op::Opaque(_)) {
                    starts[used.index()] += 1;
                    scratch.push((used, user, position as u32));
                }
            }
        }
        let mut end: u32 = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut uses: Box<[(Node, u32)]> = vec![(Node::UNKNOWN, 0); scratch.len()].into();
        for (used, user, position) in scratch.drain(..).rev() {
            starts[used.index()] -= 1;
            uses[starts[used.index()] as usize] = (user, position);
        }
        if uses.is_empty() { Self::default() } else { Self { starts, uses } }
    }

    #[inline]
    pub(super) fn of(&self, node: Node) -> &[(Node, u32)] {
        match self.starts.get(node.index()..node.index() + 2) {
            Some(&[start, end]) => &self.uses[start as usize..end as usize],
            _ => &[],
        }
    }
}
