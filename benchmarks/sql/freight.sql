-- A fictional haulier's database, as an old system leaves one: short names, coded values and no keys.
SELECT setseed(0.2);

CREATE TABLE cust_mst AS
SELECT n AS cust_no,
       (ARRAY['Alder', 'Birch', 'Cedar', 'Elm', 'Hazel', 'Larch', 'Maple', 'Rowan'])[n % 8 + 1] || ' '
       || (ARRAY['Foods', 'Metals', 'Textiles', 'Paper', 'Glass', 'Motors', 'Toys', 'Farms'])[(n - 1) / 8 + 1] AS cust_nm,
       (ARRAY['DE', 'FR', 'NL', 'PL', 'ES'])[1 + floor(random() * 5)] AS ctry_cd,
       (ARRAY['retail', 'industry', 'public'])[1 + floor(random() * 3)] AS seg,
       CASE WHEN random() < 0.85 THEN 1000 * (5 + floor(random() * 60))::int END AS cr_limit,
       current_date - (20 + floor(random() * 1500))::int AS open_dt
FROM generate_series(1, 64) n;

CREATE TABLE drv_mst AS
SELECT n AS drv_no,
       (ARRAY['Ines', 'Tomas', 'Yara', 'Piet'])[n % 4 + 1] || ' '
       || (ARRAY['Okafor', 'Lindqvist', 'Moreau', 'Novak', 'Haddad'])[n % 5 + 1] AS drv_nm,
       (ARRAY['Hamburg', 'Lyon', 'Utrecht', 'Poznan'])[1 + floor(random() * 4)] AS depot,
       current_date - (100 + floor(random() * 3000))::int AS hire_dt,
       CASE WHEN n % 7 = 0 THEN current_date - 9 * n END AS term_dt
FROM generate_series(1, 20) n;

CREATE TABLE shp_hdr AS
SELECT *, CASE WHEN stat = 'delivered' THEN ship_dt + (10 + floor(random() * 140)) * interval '1 hour' END AS dlv_dt
FROM (
  SELECT n AS shp_no,
         (1 + floor(58 * random() ^ 1.5))::int AS cust_no,
         (1 + floor(random() * 18))::int AS drv_no,
         (ARRAY['road', 'road', 'rail', 'sea'])[1 + floor(random() * 4)] AS mode,
         (ARRAY['delivered', 'delivered', 'delivered', 'delivered', 'delivered', 'cancelled', 'lost'])[1 + floor(random() * 7)] AS stat,
         (50 + floor(random() * 9000))::int AS wt_kg,
         (20 + floor(random() * 1800))::int AS dist_km,
         round((100 + random() * 3000)::numeric, 2) AS frt_amt,
         round((40 + random() * 1200)::numeric, 2) AS cost_amt,
         current_date - (1 + floor(random() * 19000)) * interval '1 hour' AS ship_dt
  FROM generate_series(1, 2500) n
) s;

CREATE TABLE inv_hdr AS
SELECT shp_no + 50000 AS inv_no, shp_no, cust_no, round(frt_amt * 1.2, 2) AS inv_amt, dlv_dt::date AS inv_dt,
       dlv_dt::date + 30 AS due_dt,
       CASE WHEN random() < 0.85 THEN least(dlv_dt::date + floor(random() * 55)::int, current_date) END AS paid_dt
FROM shp_hdr WHERE dlv_dt < current_date;
