//===- Lookup.cpp - Lookup tables -----------------------------------------===//

#include "Constants.h"
#include "Ops/Rows.h"
#include "SavedModel/Assets.h"

#include "spool/Import/Build/Strings.h"
#include "spool/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

using namespace spool;
using namespace spool::tf;

static void importTable(OpContext &op) {
  std::string key = getTableKey(*op.getNode().def);
  DType keyDType = op.getDType("key_dtype");
  DType valueDType = op.getDType("value_dtype");
  if (!(getDTypeSet(keyDType) & (kIndices | kString)))
    return op.refuseUnsupported("a table with keys of " + getName(keyDType));
  auto [entry, isNew] = op.getImporter().tables.try_emplace(key);
  LookupTable &table = entry->second;
  if (isNew) {
    table.handle.name = key;
    table.keyDType = keyDType;
    table.valueDType = valueDType;
    table.isMutable = op.getNode().op != "HashTableV2";
    if (op.getNode().op.contains("OfTensors"))
      for (int64_t size :
           op.getShapeAttr("value_shape").value_or(SmallVector<int64_t>()))
        table.valueShape.push_back(op.getSize(size, "a value's size"));
  }
  op.require(table.keyDType == keyDType && table.valueDType == valueDType,
             "it shares its name with a table of other dtypes");
  Tensor handle;
  handle.kind = Kind::Resource;
  handle.dtype = valueDType;
  handle.variable = &table.handle;
  op.yield(handle);
}

/// The table that is input 0, or null if the emitter has halted.
static LookupTable *getTable(OpContext &op) {
  auto &tables = op.getImporter().tables;
  auto found = tables.find(op[0].variable->name);
  bool isTable =
      found != tables.end() && &found->second.handle == op[0].variable;
  op.require(isTable, "expects a table, but got a variable");
  return isTable ? &found->second : nullptr;
}

/// That inputs 1 and 2 are of the table's keys and values.
static bool requireDTypes(OpContext &op, const LookupTable &table) {
  return op.require(op[1].dtype == table.keyDType &&
                        op[2].dtype == table.valueDType,
                    "the table maps ", table.keyDType, " to ", table.valueDType,
                    ", not ", op[1].dtype, " to ", op[2].dtype);
}

//===----------------------------------------------------------------------===//
// Filling
//===----------------------------------------------------------------------===//

/// Null if the op has nothing to do, as a table is initialized only once.
static LookupTable *getTableToFill(OpContext &op) {
  LookupTable *table = getTable(op);
  const ModelFile &file = op.getImporter().file;
  if (!table || file.isInitializing)
    return table;
  if (table->isMutable || !file.tables.contains(table->handle.name))
    op.refuseUnsupported("changing a table after the model is loaded");
  return nullptr;
}

static void give(OpContext &op, LookupTable &table, const Tensor &keys,
                 const Tensor &values) {
  VariableTable &variables = op.getImporter().variables;
  if (!table.isMutable && variables.peek(table.givenKeys))
    return;
  variables.assign(table.givenKeys, keys);
  variables.assign(table.givenValues, values);
}

static void importInitialize(OpContext &op) {
  LookupTable *table = getTableToFill(op);
  if (!table || !requireDTypes(op, *table) ||
      !op.requireShape(op[2].shape, join(op[1].shape, table->valueShape),
                       "the values"))
    return;
  Index count = op[1].getNumElements();
  give(op, *table, reshape(op[1], {count}),
       reshape(op[2], join(count, table->valueShape)));
}

namespace {
/// The keys or the values of a table, as they are read from lines of text.
class Column {
public:
  static constexpr int64_t kWholeLine = -2, kLineNumber = -1;

  Column(OpContext &op, StringRef indexName, DType dtype)
      : op(op), index(op.getInt(indexName)), offset(op.getInt("offset", 0)),
        dtype(dtype),
        tensor(makeTensorProto({"", dtype, SmallVector<int64_t>{0}}, "")) {
    op.require(index >= kWholeLine, indexName, " cannot be ", index);
    op.require(index != kLineNumber || dtype == DType::Int64,
               "line numbers are int64, not ", dtype);
    op.require(index != kWholeLine || !isFloat(dtype),
               "a whole line cannot be of ", dtype);
  }

  void read(StringRef line, int64_t number, char delimiter) {
    tensor.mutable_tensor_shape()->mutable_dim(0)->set_size(number + 1);
    if (index == kLineNumber)
      return tensor.add_int64_val(addOffset(number));
    SmallVector<StringRef> fields;
    line.split(fields, delimiter);
    if (!op.require(index < static_cast<int64_t>(fields.size()), "line ",
                    number + 1, " has no column ", index))
      return;
    StringRef field = index == kWholeLine ? line : fields[index];
    op.require(parse(field), "line ", number + 1, " has '", field,
               "', which is not of ", dtype);
  }

  Tensor finish() const { return readConstant(op, tensor); }

private:
  int64_t addOffset(int64_t number) const {
    return static_cast<int64_t>(static_cast<uint64_t>(number) + offset);
  }

  bool parse(StringRef field) {
    if (dtype == DType::String) {
      tensor.add_string_val(field.str());
      return true;
    }
    field = field.trim();
    field.consume_front("+");
    if (dtype == DType::Int32) {
      int32_t number = 0;
      bool isValid = llvm::to_integer(field, number, 10);
      // TensorFlow adds the offset to these numbers, but not to those of int64.
      tensor.add_int_val(static_cast<int32_t>(addOffset(number)));
      return isValid;
    }
    if (dtype == DType::Int64)
      return llvm::to_integer(field, *tensor.mutable_int64_val()->Add(), 10);
    if (field.empty())
      return false;
    if (dtype == DType::Float32)
      return llvm::to_float(field, *tensor.mutable_float_val()->Add());
    return dtype == DType::Float64 &&
           llvm::to_float(field, *tensor.mutable_double_val()->Add());
  }

  OpContext &op;
  int64_t index, offset;
  DType dtype;
  proto::TensorProto tensor;
};
} // namespace

static void importInitializeFromText(OpContext &op) {
  LookupTable *table = getTableToFill(op);
  if (!table)
    return;
  std::optional<StringRef> path = findBytes(op[1].getScalar());
  if (!path)
    return op.refuseUnsupported("a file's name that is not a constant");
  llvm::Expected<InputFile> file = readAsset(op.getImporter().file, *path);
  if (!file)
    return llvm::handleAllErrors(
        file.takeError(), [&](const CodedError &error) {
          op.emitter.refuse(error.getCode(), error.getText());
        });
  std::string text = (*file)->getBuffer().str();
  llvm::erase(text, '\r');

  StringRef delimiter = op.getString("delimiter", "\t");
  op.require(delimiter.size() == 1, "expects a delimiter of one character");
  op.require(!table->isMutable, "a mutable table has no initializer");
  Column keys(op, "key_index", table->keyDType);
  Column values(op, "value_index", table->valueDType);
  int64_t size = op.getInt("vocab_size", -1), count = 0;
  for (StringRef rest = text, line;
       !rest.empty() && count != size && !op.isHalted(); ++count) {
    std::tie(line, rest) = rest.split('\n');
    op.require(!line.empty(), "line ", count + 1, " of ", *path, " is empty");
    keys.read(line, count, delimiter.front());
    values.read(line, count, delimiter.front());
  }
  op.require(count > 0 && (size < 0 || count == size), *path, " has only ",
             count, " lines");
  if (!op.isHalted())
    give(op, *table, keys.finish(), values.finish());
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static Tensor makeVector(Emitter &emitter, ArrayRef<int64_t> numbers) {
  auto count = static_cast<int64_t>(numbers.size());
  return readConstant(
      emitter, makeTensorProto({"", DType::Int64, SmallVector<int64_t>{count}},
                               {reinterpret_cast<const char *>(numbers.data()),
                                count * sizeof(int64_t)}));
}

/// The bytes of one row of `tensor`, which has no list of numbers.
static StringRef getRow(const proto::TensorProto &tensor, int64_t row) {
  if (tensor.dtype() == proto::DT_STRING)
    return tensor.string_val(static_cast<int>(row));
  StringRef bytes = tensor.tensor_content();
  size_t width = bytes.size() / tensor.tensor_shape().dim(0).size();
  return bytes.substr(row * width, width);
}

static void sortContents(OpContext &op, LookupTable &table,
                         const TableContents &contents) {
  std::optional<SmallVector<int64_t>> sizes =
      readShape(contents.keys.tensor_shape());
  Tensor values = readConstant(op, contents.values);
  if (!values ||
      !op.require(readDType(contents.keys.dtype()) == table.keyDType &&
                      values.dtype == table.valueDType && sizes &&
                      sizes->size() == 1,
                  "the table's saved contents have other types than it has") ||
      !op.requireShape(values.shape,
                       join(Index(sizes->front()), table.valueShape),
                       "the table's saved values"))
    return;
  std::vector<std::pair<int64_t, int64_t>> entries;
  for (int64_t row : llvm::seq(sizes->front())) {
    StringRef key = getRow(contents.keys, row);
    using llvm::support::endian::read32le, llvm::support::endian::read64le;
    entries.emplace_back(table.keyDType == DType::String
                             ? op.emitter.getStringId(key)
                         : table.keyDType == DType::Int32
                             ? static_cast<int32_t>(read32le(key.data()))
                             : static_cast<int64_t>(read64le(key.data())),
                         row);
  }
  llvm::sort(entries);
  SmallVector<int64_t> keys, rows;
  for (auto [key, row] : entries) {
    if (keys.empty() || key != keys.back()) {
      keys.push_back(key);
      rows.push_back(row);
    } else if (!op.check(table.isMutable ||
                             getRow(contents.values, row) ==
                                 getRow(contents.values, rows.back()),
                         ErrorCode::FailedPrecondition, "entries ", rows.back(),
                         " and ", row,
                         " of the table have one key but different values")) {
      return;
    }
    rows.back() = row;
  }
  table.keys = makeVector(op, keys);
  table.rows = makeVector(op, rows);
  table.values = values;
}

/// The table that is input 0, with its constants. Null if the emitter halts.
static const LookupTable *getFilledTable(OpContext &op) {
  LookupTable *table = getTable(op);
  if (!table || table->keys)
    return table;
  const ModelFile &file = op.getImporter().file;
  auto contents = file.tables.find(table->handle.name);
  if (op.getImporter().variables.peek(table->givenKeys))
    op.refuseUnsupported("reading a table while the model is loaded");
  else if (contents != file.tables.end() && !contents->second.obstacle.empty())
    op.emitter.refuse(ErrorCode::FailedPrecondition,
                      "the table could not be filled on loading: " +
                          contents->second.obstacle);
  else if (contents != file.tables.end())
    sortContents(op, *table, contents->second);
  else if (op.check(table->isMutable, ErrorCode::FailedPrecondition,
                    "the model has no initializer for the table"))
    table->keys = table->rows = makeVector(op, {});
  return op.isHalted() ? nullptr : table;
}

/// The row of the values for `key`, or -1.
static Index findRow(const LookupTable &table, Scalar key) {
  key = key.getDType() == DType::String
            ? Scalar(key.getEmitter(), key.getValue(), DType::Int64)
            : key.to(DType::Int64);
  Index start = 0;
  for (int64_t length = table.keys.shape[0].getStatic(); length > 1;
       length -= length / 2) {
    Index middle = start + length / 2;
    start = select(table.keys.at({middle}) <= key, middle, start);
  }
  return select(table.keys.at({start}) == key, table.rows.at({start}).toIndex(),
                -1);
}

static void importFind(OpContext &op) {
  const LookupTable *table = getFilledTable(op);
  if (!table || !requireDTypes(op, *table))
    return;
  const Tensor &keys = op[1], &fallback = op[2];
  Shape shape = join(keys.shape, table->valueShape);
  bool hasOneDefault = fallback.shape.size() == table->valueShape.size();
  if (!op.requireShape(fallback.shape,
                       hasOneDefault ? table->valueShape : shape,
                       "the default value"))
    return;
  auto getDefault = [&](Indices at) {
    return table->isMutable ? fallback.at(at.take_back(fallback.shape.size()))
                            : fallback.getScalar();
  };
  if (table->keys.shape[0].is(0))
    return op.yield(generate(op, table->valueDType, shape, getDefault));
  Tensor rows = generate(op, DType::Int64, keys.shape, [&](Indices at) {
    return toPosition(op, findRow(*table, keys.at(at)));
  });
  op.yield(generate(op, table->valueDType, shape, [&](Indices at) {
    Index row = rows.at(at.take_front(keys.shape.size())).toIndex();
    Shape position = join(max(row, 0), at.drop_front(keys.shape.size()));
    return select(row >= 0, table->values.at(position), getDefault(at));
  }));
}

static void importExport(OpContext &op) {
  VariableTable &variables = op.getImporter().variables;
  if (const LookupTable *table = getTable(op);
      table && variables.peek(table->givenKeys))
    return op.yieldAll(
        {variables.peek(table->givenKeys), variables.peek(table->givenValues)});
  const LookupTable *table = getFilledTable(op);
  if (!table)
    return;
  Tensor ids = Tensor::get(op, table->keys.value, DType::String);
  op.yield(table->keyDType == DType::String
               ? ids
               : convert(table->keys, table->keyDType));
  op.yield(table->values ? gatherRows(table->values, table->rows)
                         : zeros(op, table->valueDType,
                                 join(Index(0), table->valueShape)));
}

void tf::addLookupOps(OpTable &table) {
  table.add("HashTableV2 MutableHashTableOfTensorsV2 MutableHashTableV2", "",
            kAnyDType, importTable);
  table.add("InitializeTableV2", "resource any:1 any:1", kAnyDType,
            importInitialize, Role::Effect);
  table.add("LookupTableImportV2", "resource any any", kAnyDType,
            importInitialize, Role::Effect);
  table.add("InitializeTableFromTextFileV2", "resource T:0", kString,
            importInitializeFromText, Role::Effect);
  table.add("LookupTableFindV2", "resource any any", kAnyDType, importFind);
  table.add("LookupTableExportV2", "resource -> keys values", kAnyDType,
            importExport);
  table.add("LookupTableSizeV2", "resource", kAnyDType, [](OpContext &op) {
    if (const LookupTable *filled = getFilledTable(op))
      op.yield(Tensor::fromIndex(op, DType::Int64, filled->keys.shape[0]));
  });
}
