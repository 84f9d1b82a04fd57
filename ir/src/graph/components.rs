//! Strongly connected components, by Tarjan's algorithm.

use super::NONE;

/// The strongly connected components of a graph.
pub(crate) struct Components {
    /// The component of each node. An edge never leads to a higher one.
    pub(crate) numbers: Vec<u32>,
    /// The nodes by rising component, and inside a component in depth-first postorder.
    pub(crate) order: Vec<u32>,
}

impl Components {
    /// Finds those that `roots` reach, among nodes below `count`.
    pub(crate) fn new<I: Iterator<Item = u32>>(
        count: usize,
        roots: impl Iterator<Item = u32>,
        successors: impl Fn(u32) -> I,
    ) -> Self {
        let mut found = Self { numbers: vec![NONE; count], order: Vec::new() };
        let mut visited_at = vec![NONE; count];
        let mut lowest = vec![NONE; count];
        // Nodes whose search is over, but whose component is not yet complete.
        let mut waiting: Vec<u32> = Vec::new();
        let mut stack = Vec::new();
        let (mut clock, mut component) = (0, 0);
        for root in roots {
            if visited_at[root as usize] == NONE {
                stack.push((root as usize, successors(root), 0));
            }
            while let Some(&mut (node, ref mut edges, waiting_before)) = stack.last_mut() {
                if visited_at[node] == NONE {
                    (visited_at[node], lowest[node]) = (clock, clock);
                    clock += 1;
                }
                if let Some(next) = edges.next() {
                    if visited_at[next as usize] == NONE {
                        stack.push((next as usize, successors(next), waiting.len()));
                    } else if found.numbers[next as usize] == NONE {
                        lowest[node] = lowest[node].min(visited_at[next as usize]);
                    }
                    continue;
                }
                stack.pop();
                waiting.push(node as u32);
                if lowest[node] == visited_at[node] {
                    for member in waiting.drain(waiting_before..) {
                        found.numbers[member as usize] = component;
                        found.order.push(member);
                    }
                    component += 1;
                } else if let Some(&(parent, ..)) = stack.last() {
                    lowest[parent] = lowest[parent].min(lowest[node]);
                }
            }
        }
        found
    }
}
