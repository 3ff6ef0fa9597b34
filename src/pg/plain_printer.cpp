#include "pg/plain_printer.h"

namespace cdc::pg {

PlainPrinter::PlainPrinter(Oid type)
{
    Oid function = InvalidOid;
    getTypeOutputInfo(type, &function, &is_varlena_);
    FmgrInfo info;
    fmgr_info(function, &info);
    // By address, which also finds citext.
    for (const PGFunction plain :
         {int2out, int4out, int8out, oidout, numeric_out, float4out, float8out, boolout, textout, varcharout, bpcharout,
          nameout, byteaout, uuid_out, inet_out, date_out, time_out, timestamp_out, timestamptz_out}) {
        if (plain == info.fn_addr)
            output_ = plain;
    }
}

const char *PlainPrinter::print(Datum value) const
{
    constexpr int most_bytes = 200;
    if (output_ == nullptr || (is_varlena_ && VARATT_IS_EXTERNAL(DatumGetPointer(value))))
        return "...";
    const char *text = DatumGetCString(DirectFunctionCall1(output_, value));
    const int length = static_cast<int>(strlen(text));
    return length <= most_bytes ? text : psprintf("%s...", pnstrdup(text, pg_mbcliplen(text, length, most_bytes)));
}

} // namespace cdc::pg
