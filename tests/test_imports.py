"""`lint-imports` orders the folders. This looks at the files within them."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_not_even_for_types_or_inside_a_function():
    graph = grimp.build_graph("streamhawkes", "streamhawkes_connectors", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # a cycle raises an error that lists it
