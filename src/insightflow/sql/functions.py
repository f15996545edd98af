"""The allowlist of SQL functions. None writes, sleeps, or reads anything but its arguments."""

import re
from functools import cache

from sqlglot import exp

from insightflow.sql.catalog import Dialect
from insightflow.sql.warehouse_functions import NAMES_BY_DIALECT

_BY_PURPOSE = {
    "aggregates": """
        count sum avg min max total median mode any_value first last arg_max arg_min max_by min_by
        count_if stddev stddev_pop stddev_samp std variance var_pop var_samp variance_pop corr covar_pop
        covar_samp regr_slope regr_intercept regr_r2 regr_count skewness kurtosis percentile_cont
        percentile_disc quantile quantile_cont quantile_disc approx_distinct approx_count_distinct
        approx_quantile product bool_and bool_or every logical_and logical_or group_concat string_agg
        listagg array_agg list grouping bit_and bit_or bitwise_and_agg bitwise_or_agg""",
    "windows": """
        row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value""",
    "logic": """
        and or xor case if iif coalesce ifnull nullif isnull greatest least exists cast try_cast convert
        collate typeof all any some row field elt num_nulls num_nonnulls""",
    "numbers": """
        abs sign round floor ceil ceiling trunc truncate mod div pow power sqrt cbrt exp ln log log2 log10
        pi sin cos tan cot asin acos atan atan2 degrees radians rand random width_bucket gcd lcm isnan
        isinf is_nan is_inf isfinite to_number number_to_str""",
    "text": """
        lower upper lcase ucase initcap length char_length character_length octet_length bit_length trim
        ltrim rtrim btrim substr substring mid left right pad lpad rpad concat concat_ws replace translate
        reverse instr strpos position locate str_position split_part substring_index starts_with ends_with
        contains overlay ascii chr char unicode hex md5 format printf soundex levenshtein strip_accents
        unaccent similarity ord convert_to_charset find_in_set strcmp like glob split string_split
        string_to_array regexp_like regexp_i_like regexp_replace regexp_extract regexp_extract_all
        regexp_substr regexp_match regexp_matches regexp_full_match regexp_count regexp_instr regexp_split
        regexp_split_to_array regexp_split_to_table to_tsvector to_tsquery plainto_tsquery
        websearch_to_tsquery ts_rank match_against""",
    "dates": """
        now today curdate curtime sysdate current_date current_time current_timestamp localtime
        localtimestamp utc_date utc_time utc_timestamp date time datetime timestamp julianday unixepoch
        strftime strptime try_strptime extract date_part datepart date_trunc timestamp_trunc date_bin
        time_bucket date_add date_sub adddate subdate addtime subtime date_diff datediff timediff
        timestampadd timestampdiff age year quarter month week day hour minute second dayname monthname
        day_of_month day_of_week day_of_week_iso day_of_year week_of_year dayofmonth dayofweek dayofyear
        weekofyear weekday yearweek isodow isoyear last_day make_date makedate make_time maketime
        make_timestamp make_interval date_from_parts time_from_parts timestamp_from_parts to_char to_date
        to_timestamp date_format time_format str_to_date from_unixtime unix_timestamp epoch epoch_ms
        to_days from_days to_months to_years time_to_sec sec_to_time period_diff period_add convert_tz
        convert_timezone timezone justify_days justify_hours justify_interval daterange tsrange tstzrange""",
    "sqlglot's own names for date functions": """
        time_to_str time_to_unix str_to_time str_to_unix unix_to_time unix_to_str ts_or_ds_to_date
        ts_or_ds_to_timestamp ts_or_ds_to_time timestamp_add timestamp_diff date_from_unix_date
        year_of_week_iso""",
    "arrays": """
        array struct unnest explode generate_series exploding_generate_series range cardinality len
        array_length array_size array_to_string array_contains array_contains_all array_contained_by
        array_overlaps array_position array_remove array_concat array_distinct array_sort list_contains
        list_value list_extract struct_extract""",
    "JSON": """
        json parse_json json_format to_json to_jsonb json_extract json_extract_scalar json_extract_string
        json_extract_path json_extract_path_text jsonb_extract jsonb_extract_scalar jsonb_extract_path
        jsonb_extract_path_text json_value json_unquote json_type json_typeof jsonb_typeof json_valid
        json_exists json_keys json_length json_array_length jsonb_array_length json_contains
        jsonb_contains jsonb_exists jsonb_contains_top_key jsonb_contains_any_top_keys
        jsonb_contains_all_top_keys json_array json_object json_build_object jsonb_build_object
        json_build_array jsonb_build_array json_agg jsonb_agg json_array_agg json_object_agg
        jsonb_object_agg json_group_array json_group_object json_each jsonb_each json_each_text
        jsonb_each_text json_array_elements jsonb_array_elements json_array_elements_text
        jsonb_array_elements_text json_object_keys jsonb_object_keys row_to_json array_to_json jsonb_pretty
        json_pretty json_strip_nulls jsonb_strip_nulls jsonb_set jsonb_insert json_set json_insert
        json_replace json_remove json_patch json_merge_patch json_quote json_query json_search json_depth
        json_overlaps json_contains_path json_tree json_arrayagg json_objectagg jsonb_delete_at_path
        jsonb_exists_any jsonb_exists_all jsonb_path_exists jsonb_path_match jsonb_path_query
        jsonb_path_query_array jsonb_path_query_first""",
    "ranges": """
        int4range int8range numrange isempty lower_inc upper_inc lower_inf upper_inf range_merge range_agg
        range_intersect_agg""",
}
_ALLOWED_NAMES = frozenset(" ".join(_BY_PURPOSE.values()).split())
_NAMED_CALLS = exp.Anonymous | exp.AnonymousAggFunc | exp.ParameterizedAgg
# Selects only the error type: every function that is not in `_ALLOWED_NAMES` is rejected.
_SIDE_EFFECTS = re.compile(
    r"(pg|lo|dblink|read|write|load|pragma|sqlite|duckdb|sys|parquet|sniff)_.*|.*(file|_to_xml|_lock)"
    r"|dblink|sleep|benchmark|nextval|setval|currval|set_config|getenv|query|query_table|checkpoint"
    r"|(current|session|system)_(user|role|setting|database|schema)|user|database"
)


def has_side_effects(name: str) -> bool:
    """Return whether the function is known to write, sleep, or read files or server state."""
    return bool(_SIDE_EFFECTS.fullmatch(name))


def get_function_name(call: exp.Func) -> str:
    return (call.name if isinstance(call, _NAMED_CALLS) else call.sql_name()).lower()


def is_allowed(call: exp.Func, dialect: Dialect) -> bool:
    if isinstance(call, _NAMED_CALLS):
        return get_function_name(call) in _get_allowed_names(dialect)
    return call.key in _get_class_keys(dialect)


@cache
def _get_allowed_names(dialect: Dialect) -> frozenset[str]:
    return _ALLOWED_NAMES | {name.lower() for name in NAMES_BY_DIALECT.get(dialect, ())}


@cache
def _get_class_keys(dialect: Dialect) -> frozenset[str]:
    return frozenset(name.replace("_", "") for name in _get_allowed_names(dialect))
