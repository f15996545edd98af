"""The functions that ClickHouse and Trino add to the allowlist. Each reads only its arguments."""

_CLICKHOUSE_AGGREGATES = """
    count sum avg min max any anyLast argMin argMax median medianExact quantile quantiles quantileExact
    quantileTDigest uniq uniqExact uniqCombined groupArray groupUniqArray topK stddevPop stddevSamp varPop
    varSamp covarPop covarSamp avgWeighted"""
_CLICKHOUSE_CONVERSIONS = """
    toInt8 toInt16 toInt32 toInt64 toUInt8 toUInt16 toUInt32 toUInt64 toFloat32 toFloat64 toDecimal32
    toDecimal64 toDecimal128 toDecimal256 toDate toDate32 toDateTime toDateTime64 toUUID
    parseDateTimeBestEffort"""
_CLICKHOUSE_OTHERS = """
    toString toTypeName toNullable assumeNotNull isNotNull multiIf intDiv modulo divide multiply plus minus
    roundBankers lagInFrame leadInFrame
    toYear toQuarter toMonth toWeek toISOWeek toISOYear toDayOfYear toDayOfMonth toDayOfWeek toHour toMinute
    toSecond toYYYYMM toYYYYMMDD toStartOfYear toStartOfQuarter toStartOfMonth toStartOfWeek toStartOfDay
    toStartOfHour toStartOfMinute toStartOfInterval toMonday toLastDayOfMonth toTimeZone toUnixTimestamp
    fromUnixTimestamp formatDateTime dateName yesterday addYears addQuarters addMonths addWeeks addDays
    addHours addMinutes subtractYears subtractQuarters subtractMonths subtractWeeks subtractDays subtractHours
    subtractMinutes toIntervalYear toIntervalMonth toIntervalWeek toIntervalDay toIntervalHour
    empty notEmpty lengthUTF8 lowerUTF8 upperUTF8 substringUTF8 positionCaseInsensitive match replaceAll
    replaceOne replaceRegexpAll replaceRegexpOne splitByChar splitByString leftPad rightPad domain
    has hasAny hasAll indexOf arrayJoin arrayElement arrayStringConcat arraySum arrayMin arrayMax tuple
    tupleElement mapKeys mapValues mapContains
    JSONHas JSONLength JSONExtractString JSONExtractInt JSONExtractFloat JSONExtractBool JSONExtractRaw
    numbers"""
_TRINO = """
    try approx_percentile arbitrary geometric_mean histogram map_agg format_datetime date_parse
    from_iso8601_date from_iso8601_timestamp to_iso8601 to_unixtime last_day_of_month year_of_week
    at_timezone with_timezone sequence element_at array_join array_min array_max map_keys map_values
    json_parse json_size levenshtein_distance url_extract_host url_extract_path"""

NAMES_BY_DIALECT = {
    "clickhouse": [
        *(name + suffix for name in _CLICKHOUSE_AGGREGATES.split() for suffix in ("", "If", "OrNull")),
        *(name + suffix for name in _CLICKHOUSE_CONVERSIONS.split() for suffix in ("", "OrNull", "OrZero")),
        *_CLICKHOUSE_OTHERS.split(),
    ],
    "trino": _TRINO.split(),
}
