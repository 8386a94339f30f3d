"""Machine code only for what Python calls. This leans on numba's internals.

numba optimises and assembles every function that a kernel calls, its own `np.zeros` and `min` among them, and then
does both again inside each caller. Here a callee stays LLVM's intermediate code until a kernel links it in.
"""

from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import ConfigStack

from streamhawkes._numba.cache import KernelCache


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A function as Python calls it. Other kernels call one of its `_Callee`s."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        options = {"nopython": True, "no_cfunc_wrapper": True, "forceinline": False} | options
        super().__init__(function, targetoptions=options)
        self._cache = KernelCache(self)
        self._callees: dict[bool, _Callee] = {}

    @property
    def _numba_type_(self) -> Any:
        """A callee counts references only if its caller does, or an array that it returns would be freed early."""
        caller = ConfigStack.top_or_none()
        counts = self.targetoptions.get("_nrt", caller is None or caller.nrt)
        if counts not in self._callees:
            options = self.targetoptions | {"no_cpython_wrapper": True, "_nrt": counts}
            self._callees[counts] = _Callee(self.py_func, targetoptions=options)
        return self._callees[counts]._numba_type_

    def _compile_for_args(self, *arguments: Any) -> Any:
        codegen = self.targetctx.codegen()
        with global_compiler_lock:  # so that no other code in the process meets our libraries
            usual, codegen._library_class = codegen._library_class, _Library
            try:
                return super()._compile_for_args(*arguments)
            finally:
                codegen._library_class = usual


class _Callee(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba would compile again for each constant that is passed, though LLVM folds those anyway."""
        return super().get_call_template([*map(_plain, arguments)], {name: _plain(v) for name, v in keywords.items()})


def _plain(kind: Any) -> Any:
    return types.unliteral(kind) if isinstance(kind, types.IntegerLiteral | types.BooleanLiteral) else kind


class _Library(JITCodeLibrary):  # type: ignore[misc]
    @property
    def _is_called_by_python(self) -> bool:
        return any(function.name.startswith("_ZN7cpython") for function in self._final_module.functions)

    def _optimize_functions(self, module: Any) -> None:
        """numba's own also builds a pipeline of passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if self._is_called_by_python:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        """Of a callee, only the variable is assembled in which numba will store its environment."""
        if self._shared_module is None and not self._is_called_by_python:
            self._finalized = True
            names = [each.name for each in self._get_module_for_linking().global_variables]
            lines = (f'@"{name}" = common global ptr null' for name in names if name.startswith("_ZN08NumbaEnv"))
            self._final_module = llvm.parse_assembly("\n".join(lines))
        super()._finalize_final_module()
