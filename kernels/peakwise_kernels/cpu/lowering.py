"""Teaches numba a vector type, and turns functions that emit LLVM IR into operations for kernels."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .machine import LANES

INT32 = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int = LANES) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(name=f"{element}x{lanes}")

    def of(self, element: Any) -> "VectorType":
        return VectorType(element, self.lanes)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


class Call:
    """What an operation needs to emit its instructions."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.types = context, builder, signature.args
        self.result = context.get_value_type(signature.return_type)

    def address(self, array: Any, offset: Any, pointee: Any = None) -> Any:
        data = self.context.make_array(self.types[0])(self.context, self.builder, array).data
        offset = self.context.cast(self.builder, offset, self.types[1], types.intp)
        address = self.builder.gep(data, [offset])
        return address if pointee is None else self.builder.bitcast(address, pointee.as_pointer())

    def repeat(self, scalar: Any) -> Any:
        empty = ir.Constant(self.result, ir.Undefined)
        first = self.builder.insert_element(empty, scalar, INT32(0))
        return self.builder.shuffle_vector(
            first, empty, ir.Constant(ir.VectorType(INT32, self.result.count), None)
        )

    def compare(self, symbol: str, left: Any, right: Any) -> Any:
        return (self.builder.fcmp_ordered if self.is_float() else self.builder.icmp_signed)(
            symbol, left, right
        )

    def is_float(self) -> bool:
        return isinstance(self.types[0].element, types.Float)

    def suffix(self) -> str:
        return f"v{self.types[0].lanes}{'f' if self.is_float() else 'i'}{self.types[0].element.bitwidth}"

    def llvm(self, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}")
        return self.builder.call(function, arguments, fastmath=flags)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = emit(Call(context, builder, signature), *arguments)
        return context.get_dummy_value() if signature.return_type == types.none else value

    return lower


def operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(call, *values)` into a function for kernels; `result` maps argument types to its type."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def name(*arguments: Any) -> Any:
            raise TypeError(f"{emit.__name__} can only be called from a kernel.")

        type_callable(name)(lambda context: result)
        lower_builtin(name, types.VarArg(types.Any))(_lowering(emit))
        return name

    return define


def define_operator(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def result(left: Any, right: Any) -> Any:
        if isinstance(left, VectorType) and left == right:
            return left.of(types.boolean) if gives_mask else left
        return None

    type_callable(function)(lambda context: result)
    lower_builtin(function, VectorType, VectorType)(_lowering(emit))
